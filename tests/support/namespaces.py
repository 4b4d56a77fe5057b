"""Namespaces that stand for a machine of its own."""

from support.mounts import environment
from support.tools import ZARRFS, run


def isolated(script, *arguments, cwd=None):
    """Runs a script with mounts, a network and processes of its own, and zarrfs installed."""
    prelude = f"""
        ip link set lo up; mount -t tmpfs none /usr/local/bin; cp {ZARRFS} /usr/local/bin
        mount -t tmpfs -o mode=755 none /mnt; mount -t tmpfs -o mode=755 none /run
    """
    namespaces = ["--mount", "--net", "--pid", "--mount-proc", "--kill-child"]
    env = environment(PATH="/usr/local/bin:/usr/sbin:/usr/bin")
    return run(
        "unshare", *namespaces, "bash", "-ec", prelude + script, "-", *arguments, env=env, cwd=cwd
    )
