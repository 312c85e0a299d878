"""The HTML report of a model."""

import html
import os
from dataclasses import dataclass, field
lazy from pathlib import Path


@dataclass(frozen=True)
class Report:
    """One self-contained HTML page, which a notebook displays."""

    html: str = field(repr=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page to a file."""
        Path(path).write_text(self.html, encoding="utf-8")

    def _repr_html_(self) -> str:
        # The frame keeps the style sheets of the page and the notebook apart.
        style = "width: 100%; height: 80vh; border: 0"
        return f'<iframe sandbox title="Mercer report" style="{style}" srcdoc="{html.escape(self.html)}"></iframe>'
