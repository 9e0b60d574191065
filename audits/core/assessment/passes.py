"""The current passes of an assessment, by whether a probe observed them or a person attested them."""

from collections.abc import Mapping

from audits.core.assessment.basis import Basis
from audits.core.assessment.results import Coverage, LeftOut, Standing


def basis_now(cell: Coverage | Standing | LeftOut) -> Basis | None:
    """None unless it is verified or passed."""
    return None if isinstance(cell, LeftOut) or cell.state not in ("verified", "passed") else cell.basis


def passes_by_basis(cells: Mapping[str, Coverage | Standing]) -> dict[str, str]:
    """The names of those that are verified or passed, with spaces between them."""
    return {
        basis: " ".join(name for name, cell in cells.items() if basis_now(cell) == basis)
        for basis in ("observed", "attested")
    }
