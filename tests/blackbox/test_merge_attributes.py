"""A merge follows the workspace's own `merge` attributes."""

import pytest

BASE = "1\n2\n3\n4\n5\n6\n"
SAME_LINE = ("echo stage >> 'd/a b'", "echo user >> 'd/a b'")
OTHER_LINES = ("echo stage >> 'd/a b'", "sed -i s/1/user/ 'd/a b'")


def edit_both(stage, attribute, edits, driver=None):
    stage.repository({"d/a b": BASE, ".gitattributes": f"a*b {attribute}\n"})
    if driver:
        stage.git("config", "merge.own.driver", driver)
    stage.change(edits[0])
    stage.sh(edits[1])
    return stage.workspace / "d/a b"


@pytest.mark.parametrize(
    ("attribute", "edits", "driver", "wanted"),
    [
        ("merge=union", SAME_LINE, None, BASE + "user\nstage\n"),
        ("merge=text", OTHER_LINES, None, BASE.replace("1", "user") + "stage\n"),
        ("merge=undefined", OTHER_LINES, None, BASE.replace("1", "user") + "stage\n"),
        ("merge=own", SAME_LINE, "true", BASE + "user\n"),
        ("merge=own", SAME_LINE, 'tail -qn1 %O "%B" >> %A; echo %P %L >> %A', BASE + "user\n6\nstage\nd/a b 7\n"),
    ],
)
def test_status_diff_and_apply_agree_on_a_merge(stage, attribute, edits, driver, wanted):
    file = edit_both(stage, attribute, edits, driver)
    assert "Conflicts" not in stage("status").out
    patch = stage("diff")
    added = [line[1:] for line in patch.out.splitlines() if line.startswith("+") and not line.startswith("+++")]
    assert patch.err == "" and file.read_text().splitlines() + added == wanted.splitlines()
    stage("apply")
    assert file.read_text() == wanted


@pytest.mark.parametrize(
    ("attribute", "driver", "reason"),
    [
        ("-merge", None, "say not to merge"),
        ("binary", None, "say not to merge"),
        ("merge=binary", None, "say not to merge"),
        ("merge=own", "false", "driver 'own' found a conflict"),
        ("merge=own", "echo > %A; exit 127", "driver 'own' failed"),
    ],
)
def test_a_file_that_is_not_to_be_merged_conflicts_and_goes_whole_to_one_side(stage, attribute, driver, reason):
    file = edit_both(stage, attribute, OTHER_LINES, driver)
    assert reason in stage("status").out
    for flags in [], ["--on-conflict", "markers"]:
        assert reason in stage("apply", *flags, code=3).err
    stage("apply", "--on-conflict", "workspace")
    assert file.read_text() == BASE.replace("1", "user")
    stage("undo")
    stage("apply", "--on-conflict", "stage")
    assert file.read_text() == BASE + "stage\n"


def test_markers_have_the_size_that_the_attribute_gives(stage):
    file = edit_both(stage, "conflict-marker-size=12", SAME_LINE)
    stage("apply", "--on-conflict", "markers", code=5)
    assert f"\n{'<' * 12} workspace\nuser\n{'=' * 12}\n" in file.read_text()


def test_staged_attributes_and_drivers_have_no_say(stage):
    ran = stage.scratch / "ran"
    staged = f"echo '* merge=union' > d/.gitattributes; git config merge.own.driver 'touch {ran}'; {SAME_LINE[0]}"
    edit_both(stage, "merge=own", (staged, SAME_LINE[1]))
    assert "on the same lines" in stage("apply", code=3).err
    assert not ran.exists()


@pytest.mark.parametrize("driver", ["true", "cp %B %A"])
def test_an_edit_that_a_driver_left_out_is_not_removed_without_a_word(stage, driver):
    edit_both(stage, "merge=own", OTHER_LINES, driver)
    stage("apply")
    assert "a b" in stage("rm", "default", code=1).err
