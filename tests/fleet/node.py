"""Stands in for a kubelet: runs a pod under podman and runc, with the rights that it asks for and no others."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

FLEET = Path(__file__).resolve().parents[2] / "packaging/fleet"
IMAGE = "localhost/stage"
PODMAN_RUN = ["podman", "run", "--rm", "--pull=never", "--network=none"]
FIRST_MAPPED_ID = 200000
# What Docker's and containerd's default profiles allow only with CAP_SYS_ADMIN, and podman's always.
NAMESPACE_CALLS = {"clone", "clone3", "unshare", "setns", "mount", "umount", "umount2", "pivot_root", "move_mount"}
NAMESPACE_CALLS |= {"fsconfig", "fsmount", "fsopen", "fspick", "open_tree", "mount_setattr"}
NAMESPACE_FLAGS = 0x7E020000
ENOSYS = 38


def default_profile():
    """The one in $FLEET_SECCOMP, else podman's, made as strict about namespaces as Docker's."""
    if path := os.environ.get("FLEET_SECCOMP"):
        return json.loads(Path(path).read_text())
    profile = json.loads(Path("/usr/share/containers/seccomp.json").read_text())
    for rule in profile["syscalls"]:
        rule["names"] = [name for name in rule["names"] if name not in NAMESPACE_CALLS]
    no_namespace = {"index": 0, "value": NAMESPACE_FLAGS, "op": "SCMP_CMP_MASKED_EQ"}
    profile["syscalls"] = [rule for rule in profile["syscalls"] if rule["names"]] + [
        {"names": ["clone"], "action": "SCMP_ACT_ALLOW", "args": [no_namespace]},
        {"names": ["clone3"], "action": "SCMP_ACT_ERRNO", "errnoRet": ENOSYS},
    ]
    return profile


def stage_profile(isolation, without=None):
    """What seccomp.jq makes of the default, or would if it did not name the call `without`."""
    program = re.sub(rf'"{without}", |, "{without}"', "", (FLEET / "seccomp.jq").read_text())
    command = ["jq", "--arg", "isolation", isolation, program]
    return json.loads(subprocess.check_output(command, input=json.dumps(default_profile()).encode()))


def podman(*arguments):
    return subprocess.run(
        [*PODMAN_RUN, *arguments], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
    )


class Node:
    def __init__(self, directory, config_maps, profile):
        self.directory = directory
        self.config_maps = config_maps
        self.profile = profile
        self.claim = directory / "claim"
        self.claim.mkdir()

    def run(self, pod):
        spec = pod["spec"]
        (container,) = spec["containers"]
        rights = spec["securityContext"] | container["securityContext"]
        first_id = 0 if spec.get("hostUsers", True) else FIRST_MAPPED_ID
        scratch = Path(tempfile.mkdtemp(dir=self.directory))
        scratch.chmod(0o755)
        flags = [f"--uidmap=0:{first_id}:65536", f"--gidmap=0:{first_id}:65536"] if first_id else []
        flags += self._volumes(spec, scratch, first_id, first_id + rights["fsGroup"])
        flags += self._rights(rights, scratch)
        limits = dict(container["resources"]["limits"])
        flags += [f"--memory={limits.pop('memory').removesuffix('i')}"]
        flags += ["--device=/dev/fuse"] if limits.pop("squat.ai/fuse", None) else []
        assert limits == {}
        flags += [f"--env={variable['name']}={value_of(variable, pod)}" for variable in container["env"]]
        # The kubelet would replace these.
        assert not re.search(r"\$[($]", " ".join(container["args"]))
        try:
            return podman(*flags, f"--entrypoint={json.dumps(container['command'])}", IMAGE, *container["args"])
        finally:
            shutil.rmtree(scratch)

    def _rights(self, rights, scratch):
        """Fails at a setting that it does not know."""
        flags = [f"--user={rights.pop('runAsUser')}:{rights.pop('runAsGroup')}", f"--group-add={rights.pop('fsGroup')}"]
        assert rights.pop("capabilities") == {"drop": ["ALL"]}
        assert not rights.pop("allowPrivilegeEscalation") and rights.pop("readOnlyRootFilesystem")
        flags += ["--cap-drop=ALL", "--security-opt=no-new-privileges", "--read-only", "--read-only-tmpfs=false"]
        is_own = rights.pop("seccompProfile")["type"] == "Localhost"
        (scratch / "seccomp.json").write_text(json.dumps(self.profile if is_own else default_profile()))
        flags += [f"--security-opt=seccomp={scratch}/seccomp.json"]
        flags += ["--security-opt=apparmor=unconfined"] if rights.pop("appArmorProfile")["type"] == "Unconfined" else []
        flags += ["--security-opt=unmask=ALL"] if rights.pop("procMount", "Default") == "Unmasked" else []
        assert set(rights) == {"runAsNonRoot", "fsGroupChangePolicy"}
        return flags

    def _volumes(self, spec, scratch, owner, group):
        places = {}
        for volume in spec["volumes"]:
            place = places[volume["name"]] = (
                self.claim if "persistentVolumeClaim" in volume else scratch / volume["name"]
            )
            place.mkdir(exist_ok=True)
            assert set(volume) <= {"name", "persistentVolumeClaim", "configMap", "emptyDir"}
            for name, text in self.config_maps[volume["configMap"]["name"]].items() if "configMap" in volume else ():
                (place / name).write_text(text)
            os.chown(place, owner, group)
            place.chmod(0o2777 if "emptyDir" in volume else 0o2775)
        return [
            f"--volume={places[mount['name']]}:{mount['mountPath']}:{'ro' if mount.get('readOnly') else 'rw'}"
            for mount in spec["containers"][0]["volumeMounts"]
        ]


def value_of(variable, pod):
    if "value" in variable:
        return variable["value"]
    field, key = re.fullmatch(r"metadata\.(\w+)\['(.*)'\]", variable["valueFrom"]["fieldRef"]["fieldPath"]).groups()
    return pod["metadata"][field][key]
