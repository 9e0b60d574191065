"""A plain list of Git addresses."""

from collections import Counter
from collections.abc import Iterator
from urllib.parse import unquote, urlsplit

from audits.sources.forges.base import Forge
from audits.sources.types import RemoteRepository


class Addresses(Forge):
    def repositories(self) -> Iterator[RemoteRepository]:
        # With or without `.git`, it is one repository.
        urls = {url.rstrip("/").removesuffix(".git").rstrip("/"): url for url in self.connection.urls}
        counts = Counter(map(_name, urls))
        for plain, url in urls.items():
            name = _name(plain) if counts[_name(plain)] == 1 else plain.partition("://")[2].lstrip("/")
            yield RemoteRepository(plain, name, url)


def _name(url: str) -> str:
    """A web address's path, or a local folder's own name."""
    parts = urlsplit(url)
    path = unquote(parts.path).strip("/")
    return path.rpartition("/")[2] if parts.scheme == "file" else path or parts.netloc
