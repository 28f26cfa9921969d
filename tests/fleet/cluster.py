"""Kubernetes' control plane on loopback: etcd, the API server and the Job controller. It has no node."""

import contextlib
import json
import os
import subprocess
import time
from pathlib import Path

TOOLS = Path(os.environ["FLEET_TOOLS"])
# The tests have a network namespace of their own, so these ports are free.
ETCD, PEERS, API = "http://127.0.0.1:2379", "http://127.0.0.1:2380", "https://127.0.0.1:6443"


def wait_for(condition, what, seconds=200):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(0.5)
    return value


class Cluster(contextlib.ExitStack):
    def __init__(self, directory):
        super().__init__()
        self.directory = directory

    def start(self):
        token, key, config = os.urandom(16).hex(), self.directory / "key.pem", self.directory / "config"
        subprocess.run(["openssl", "genrsa", "-out", key, "2048"], check=True, capture_output=True)
        (self.directory / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
        access = {
            "clusters": [{"name": "c", "cluster": {"server": API, "insecure-skip-tls-verify": True}}],
            "users": [{"name": "u", "user": {"token": token}}],
            "contexts": [{"name": "x", "context": {"cluster": "c", "user": "u"}}],
        }
        config.write_text(json.dumps({"apiVersion": "v1", "kind": "Config", "current-context": "x", **access}))
        self._spawn(
            f"etcd --data-dir etcd --unsafe-no-fsync --listen-client-urls {ETCD} --advertise-client-urls {ETCD}"
            f" --listen-peer-urls {PEERS}"
        )
        self._spawn(
            f"kube-apiserver --etcd-servers {ETCD} --bind-address 127.0.0.1 --advertise-address 127.0.0.1"
            " --endpoint-reconciler-type none --service-cluster-ip-range 10.0.0.0/24 --cert-dir certificates"
            " --token-auth-file tokens.csv --authorization-mode RBAC --service-account-issuer https://cluster.invalid"
            " --service-account-key-file key.pem --service-account-signing-key-file key.pem"
        )
        wait_for(lambda: self.kubectl("get", "--raw", "/readyz", check=False).returncode == 0, "the API server")
        self._spawn(
            "kube-controller-manager --kubeconfig config --secure-port 0 --leader-elect=false"
            " --controllers job,serviceaccount"
        )

    def kubectl(self, *arguments, check=True, input=""):
        command = [TOOLS / "kubectl", "--kubeconfig", "config", "--cache-dir", "cache", *arguments]
        done = subprocess.run(command, cwd=self.directory, input=input, capture_output=True, text=True, check=False)
        assert not check or done.returncode == 0, done.stderr
        return done

    def items(self, namespace, kind):
        return json.loads(self.kubectl("-n", namespace, "get", kind, "-o", "json").stdout)["items"]

    def submit(self, namespace, manifest):
        """Returns the pods that the Job controller makes, by index, and the ConfigMaps' data, by name."""
        self.kubectl("create", "namespace", namespace)
        wait_for(lambda: self.items(namespace, "serviceaccounts"), "the namespace's account")
        self.kubectl("-n", namespace, "create", "--validate=strict", "--warnings-as-errors", "-f", "-", input=manifest)
        (job,) = self.items(namespace, "jobs")
        wait_for(lambda: len(self.items(namespace, "pods")) == job["spec"]["completions"], "the pods")
        index = "batch.kubernetes.io/job-completion-index"
        pods = sorted(self.items(namespace, "pods"), key=lambda pod: int(pod["metadata"]["annotations"][index]))
        return pods, {each["metadata"]["name"]: each["data"] for each in self.items(namespace, "configmaps")}

    def _spawn(self, command):
        program, *arguments = command.split()
        with (self.directory / f"{program}.log").open("w") as log:
            process = subprocess.Popen([TOOLS / program, *arguments], cwd=self.directory, stdout=log, stderr=log)
        self.callback(process.wait)
        self.callback(process.kill)
