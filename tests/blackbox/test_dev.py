"""The script ./dev, on systems that cannot build the project."""

import pytest

from support import REPOSITORY, need_program

OLD_SYSTEMS = {
    "Debian GNU/Linux 11 (bullseye)": 'ID=debian\nVERSION_ID="11"',
    "Ubuntu 22.04.4 LTS": 'ID=ubuntu\nVERSION_ID="22.04"\nUBUNTU_CODENAME=jammy',
    "Linux Mint 21.3": 'ID=linuxmint\nVERSION_ID="21.3"\nUBUNTU_CODENAME=jammy',
}


@pytest.mark.parametrize("command", ["demo", "test"])
@pytest.mark.parametrize("name", OLD_SYSTEMS)
def test_a_system_that_is_too_old_is_refused_by_name(stage, name, command):
    need_program("bwrap")
    release = stage.scratch / "os-release"
    release.write_text(f'PRETTY_NAME="{name}"\n{OLD_SYSTEMS[name]}\n')
    read_only = "--ro-bind", "/", "/", "--dev", "/dev", "--unshare-net"
    real_path = stage.execute("realpath", "/etc/os-release").out.strip()
    done = stage.execute("bwrap", *read_only, "--ro-bind", release, real_path, REPOSITORY / "dev", command, code=1)
    assert done.err.startswith(f"dev: {name} is too old: stage builds on Debian 12, Ubuntu 24.04 and later")
