"""The page of `stage report`, in a real browser."""

import contextlib
import json
import re

import pytest

from support.browser import start_browser

HOSTILE = "<script>document.title='owned'<\\script><img src=x onerror=document.title='owned'>"
ROWS = 'texts("#path-table td:first-child")'
# The lowest contrast of any text on the page with what lies behind it, as WCAG measures it.
LOWEST_CONTRAST = """
    const canvas = document.createElement("canvas").getContext("2d", {willReadFrequently: true});
    function luminance(layers) {
      for (const color of ["white", ...layers]) { canvas.fillStyle = color; canvas.fillRect(0, 0, 1, 1); }
      const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((byte) => byte / 255)
        .map((part) => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4));
      return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    }
    const behind = (element) => (
      element ? [...behind(element.parentElement), getComputedStyle(element).backgroundColor] : []
    );
    const hasText = (element) => [...element.childNodes].some((node) => node.nodeType === 3 && node.data.trim());
    return all("main *").filter((element) => hasText(element) && element.offsetParent).map((element) => {
      const [one, other] = [luminance(behind(element)), luminance([getComputedStyle(element).color])];
      return [Math.max(one / other, other / one), element.outerHTML.slice(0, 100)];
    }).sort((a, b) => a[0] - b[0])[0];
"""


@pytest.fixture
def worked(stage):
    """One run that reads, and one of three steps that changes files, commits and adds a hook."""
    files = {"src/a.py": "old\n", "src/a.pyi": "b\n", "docs/guide": "text\n", "gone": "g\n", "old": "moved\n" * 9}
    stage.repository(files)
    stage.write({".env": "TOKEN=old\n", "id_rsa": ""})
    stage.change("cat src/* docs/guide; head .env; cat .env; ! od id_rsa")
    stage.change(
        """echo one > src/a.py; stage checkpoint first
           echo two > src/a.py; echo new > é; stage checkpoint second; stage checkpoint third
           rm gone; mv old new; echo MORE=1 >> .env; git commit -qm 'Change a' src/a.py
           mkdir -p .git/hooks; echo 'curl evil' > .git/hooks/pre-commit"""
    )
    return stage


@pytest.fixture
def browse(stage):
    """Opens the report with these flags."""
    with contextlib.closing(start_browser(stage.scratch)) as browser:

        def open_report(*flags, width=1300, fragment=""):
            page = stage.scratch / f"report-{len(list(stage.scratch.glob('report-*')))}.html"
            stage("report", "-o", page, *flags)
            browser.open(page.as_uri() + fragment, width)
            browser.wait_for(
                f"location.pathname.endsWith({json.dumps(page.name)}) && all('#diff-summary')[0]?.textContent"
            )
            return browser

        yield open_report


def test_the_page_leads_with_what_needs_a_look_and_says_what_each_step_did(worked, browse):
    page = browse()
    assert page.run('return all("section").slice(0, 2).map((section) => section.id)') == ["guarded", "commits"]
    assert page.run('return texts("#guarded summary")') == ["added .git/hooks/pre-commitguarded+1−0"]
    assert "+curl evil" in page.run('return texts("#guarded pre div")')
    assert re.fullmatch(r"\w{7}mainChange a src/a\.py", page.run('return texts("#commits tbody tr")[0]'))

    alerts = page.run('return texts("#alerts tbody tr")')
    assert re.match(r"deniedid_rsalook up\*\*/id_rsaod \[\d+\].*\d\d:\d\d:\d\d\.\d{3}$", alerts[0])
    # The second reader's bytes came from the kernel's cache.
    assert [any(f"warned.envread**/.env{program} " in row for row in alerts) for program in ("head", "cat")] == [
        True
    ] * 2
    assert "warned" in page.run('return named(".tile", ".env").querySelector("u").className')
    assert "The diff has 5 files" in page.run('return texts(".figure")[2]')
    titles = ["modified .env", "deleted gone+0−1", "renamed old → new", "modified src/a.py+1−1", "added é+1−0"]
    assert page.run('return texts("#files summary")') == titles

    steps = page.run('return texts("#events td.name")')
    assert [step.partition(" ")[2] for step in steps if re.match(r"@\d+ (first|second|third)", step)] == [
        "first1 file: src/a.py",
        "second2 files: src/a.py é",
        "thirdno change",
    ]
    page.run('all("#events a").find((link) => link.textContent.endsWith("second")).click()')
    assert page.run('return texts("#files pre div")')[:3] == ["@@ -1 +1 @@", "-one", "+two"]

    for _ in "light", "dark":
        contrast, element = page.run(LOWEST_CONTRAST)
        assert contrast >= 4.5, element
        page.run('all("#theme")[0].click()')


def test_a_narrowed_page_names_its_filter_and_each_section_obeys_it(worked, browse):
    page = browse("src")
    assert "Filtered: at or under src" in page.run('return texts("#narrowed")[0]')
    assert re.match(r"None, within the filter\.The filter leaves out \d", page.run('return texts("#alerts")[0]'))
    assert page.run('return texts("#rule-hits td:first-child")') == ["fs.stage"]
    assert page.run('return texts("#files summary bdi")') == ["src/a.py"]
    assert page.run('return [all("#guarded")[0].hidden, all("#commits")[0].hidden]') == [True, False]
    assert not re.search("third|é", page.run('return texts("#events")[0]'))

    page = browse("--rule", "fs.warn")
    assert page.run(f'return [{ROWS}, texts("#files summary bdi")]') == [[".env"], [".env"]]
    page = browse("--op", "unlink")
    assert page.run('return texts("#files summary bdi")') == ["gone"]
    first = worked("report", "--json").json()["runs"][0]["id"]
    page = browse("--run", first)
    assert page.run('return [all("#files summary").length, all(".lane").length, all("#commits")[0].hidden]') == [
        0,
        1,
        True,
    ]
    assert "second" not in page.run('return texts("#events")[0]')


def test_back_and_forward_retrace_each_move_and_the_keyboard_makes_them_all(worked, browse):
    page = browse(fragment="#kind=effects&find=gone")
    assert page.run(f"return {ROWS}") == ["gone"]
    tiles = 'texts(".tile").sort().join() === ".gitattributes,a.py,a.pyi"'
    page.tab_to('.tile[aria-label^="src"]')
    page.press("Enter")
    page.wait_for(f'{tiles} && document.activeElement.matches(".tile")')
    for _ in range(2):
        page.press("ArrowRight")
    assert page.run("return document.activeElement.textContent") == "a.pyi"
    page.press("Enter")
    # It was only read, so "Changed" would have hidden it.
    page.wait_for(f'{ROWS}.join() === "src/a.pyi" && document.activeElement.textContent === "src/a.pyi"')

    page.travel("back")
    page.wait_for(f'{ROWS}.join() === "gone" && {tiles}')
    page.travel("back")
    page.wait_for('named(".tile", ".env")')
    page.travel("forward")
    page.wait_for(tiles)
    page.run('named(".tile", "a.py").click()')
    assert page.run(f"return {ROWS}") == ["src/a.py"]

    page.run('all("#picked-path button")[0].click()')
    page.tab_to("#sort-path")
    for order, first in ("ascending", "."), ("descending", "é"):
        page.press("Enter")
        page.wait_for(f'document.activeElement.parentNode.getAttribute("aria-sort") === "{order}"')
        assert page.run(f"return {ROWS}[0]") == first


def test_at_the_width_of_a_phone_the_timeline_has_bars_and_no_label_covers_another(worked, browse):
    page = browse(width=400)
    assert page.run("return document.documentElement.scrollWidth") <= 400
    widths = page.run('return all(".bar > *").map((bar) => bar.getBoundingClientRect().width)')
    assert widths
    assert min(widths) >= 2
    labels = page.run(
        """return [...all(".track")[0].querySelectorAll(".flag span")].filter((label) => !label.style.visibility)
             .flatMap((label) => [label.getBoundingClientRect().left, label.getBoundingClientRect().right])"""
    )
    assert labels
    assert labels == sorted(labels)


def test_hostile_names_and_contents_stay_text_in_the_page(stage, browse):
    markup = "</script><!--<script></pre></noscript><img src=x onerror=document.title='owned'>"
    with stage.mounted() as view:
        for name in HOSTILE, "line\nbreak", "\x1b[2Jescape\u202e", "bytes\udcff":
            (view / name).write_text(markup + "\n")
        stage("checkpoint", markup)
    page = browse(fragment="#sort=<img src=x>&area=none&map=&step=@none")
    assert page.run('return [document.title, all("img").length]') == ["Access report: workspace", 0]
    assert {HOSTILE, "line\\nbreak", "\\x1b[2Jescape\\u202e", "bytes\\xff"} <= set(page.run(f"return {ROWS}"))
    assert "+" + markup in page.run('return texts("#files pre div")')
