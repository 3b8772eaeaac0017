"""Fills the templates of this folder. All text that enters them is escaped."""

import re
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def render(template: str, **values: Any) -> str:
    text = _environment().get_template(template).render(**values)
    return _NOT_IN_XML.sub("\N{REPLACEMENT CHARACTER}", text)


def p_text(p: float) -> str:
    """A p-value or a false discovery rate, as journals print them."""
    if p != p:
        return "–"
    return "< 0.001" if p < 0.001 else f"{p:.2g}" if p < 0.01 else f"{p:.3f}"


def p_with_sign(p: float) -> str:
    """What follows the letter p in a sentence."""
    text = p_text(p)
    return text if text.startswith("<") else f"= {text}"


def shortened(text: Any, width: int) -> str:
    """Ids differ at either end, so the middle goes."""
    whole = str(text)
    return whole if len(whole) <= width else f"{whole[: width // 2]}…{whole[1 - width // 2 :]}"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("fastmil._report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"p": p_text, "shortened": shortened}
    return environment
