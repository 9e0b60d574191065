"""Names a repository by its address, so that a push and a sync give it the same name."""

import re
from urllib.parse import unquote

# Of a repository that uses SHA-1 or SHA-256.
COMMIT_ID = re.compile("[0-9a-f]{40}|[0-9a-f]{64}")
_SCP_STYLE = re.compile(r"(?:[^/]*@)?(?P<host>[^/:@]{2,}):(?!//)(?P<path>.*)")


def within(place: str, folder: str) -> str:
    return (place if folder == "." else f"{place}/{folder}").lower()


def remote_name(address: str) -> str:
    """The host and path of a remote, without what differs between ssh and https, and without credentials.

    Empty for a folder on this machine.
    """
    if found := _SCP_STYLE.fullmatch(address):
        host, path = found["host"], found["path"]
    elif re.match(r"(?!file:)[\w+:-]+://", address):
        # A password may hold a slash that nobody escaped.
        authority, _, path = address.partition("://")[2].rpartition("@")[2].partition("/")
        host, path = re.sub(r":\d*$", "", authority), unquote(re.split("[?#]", path)[0])
    else:
        return ""
    host, path = host.lower(), path.strip("/").removesuffix(".git")
    # Forges whose ssh and https addresses differ by more than the scheme.
    if old_style := re.fullmatch(r"(?!vs-ssh\.)(.+)\.visualstudio\.com", host):
        path = f"{old_style[1]}/{path.removeprefix('DefaultCollection/')}"
    if host.endswith(("dev.azure.com", ".visualstudio.com")):
        host, path = "dev.azure.com", unquote(path).removeprefix("v3/").replace("/_git/", "/")
    return f"{re.sub(r'^(?:ssh|altssh|www)[.](?=.+[.])', '', host)}/{path.removeprefix('scm/')}".lower()
