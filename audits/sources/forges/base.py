"""What every kind of source can do."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

from audits.sources.git import find_head
from audits.sources.types import NO_REPOSITORY, Connection, RemoteRepository, SourceError


class Forge(ABC):
    """Any method may raise SourceError."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection

    @abstractmethod
    def repositories(self) -> Iterator[RemoteRepository]:
        """Each repository once. The listing is whole only if this ends without an error."""

    def teams(self, repository: RemoteRepository) -> list[str]:
        """The names of the forge's teams that have the repository, the likeliest owner first. It may cost a request."""
        return []

    def check(self) -> str:
        """Tests the connection by listing a repository and reaching it with Git, and says what worked."""
        if not (first := next(self.repositories(), None)):
            raise SourceError(NO_REPOSITORY)
        find_head(self.connection, first.clone_url)
        return f"Connected, and Git can read {first.name}."
