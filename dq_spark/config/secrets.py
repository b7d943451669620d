"""Values from the environment and from Databricks secrets, and keeping them out of what is shown or stored."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from typing import Any
from urllib.parse import quote, quote_plus, unquote

from dq_spark.config.sources import Connection, Source
from dq_spark.errors import SourceError
from dq_spark.sql.variables import VARIABLE, fill, variables_in

HIDDEN = "***"
_SECRET_WORDS = r"password|passwd|pwd|secret|token|credential|private_?key|pvtkey|account\.key|access\.?key|api_?key"
_SECRET_NAME = rf"[\w.-]*(?:{_SECRET_WORDS})[\w.-]*"
_PARAMETER = f"(?:{_SECRET_NAME}|sig|signature)"
_IN_URL = (
    # A value ends at the kind of separator that came before it, and may hold the other kind.
    re.compile(rf"(?i);{_PARAMETER}=(\{{[^}}]*\}}|[^;\s]+)"),
    re.compile(rf"(?i)[?&]{_PARAMETER}=([^&\s]+)"),
    re.compile(rf"(?i)\b{_PARAMETER}=(\{{[^}}]*\}}|[^&;\s]+)"),
    re.compile(r"//[^/@\s:]*:(?![0-9]+[/;?])(\S+)@"),
    re.compile(r"(?i)jdbc:oracle:\w+:[^/@\s]+/([^@\s]+)@"),
)


def is_secret(name: str) -> bool:
    """Whether an option's name says that its value is."""
    return bool(re.fullmatch(f"(?i){_SECRET_NAME}", name))


def without_passwords(text: str) -> str:
    """Text with the passwords that URLs in it hold hidden."""
    for pattern in _IN_URL:
        text = pattern.sub(lambda found: found[0] if VARIABLE.fullmatch(found[1]) else _hidden(found), text)
    return text


def _passwords_in(url: str) -> list[str]:
    return [found[1] for pattern in _IN_URL for found in pattern.finditer(url)]


def _hidden(found: re.Match[str]) -> str:
    start, end = (place - found.start() for place in found.span(1))
    return found[0][:start] + HIDDEN + found[0][end:]


def without_secrets(config: Any, key: str = "") -> Any:
    """A job's settings as they may be stored."""
    if isinstance(config, dict):
        hide = key == "options"  # nothing says which of a driver's options are secret
        return {
            name: HIDDEN if hide and name not in PLAIN_OPTIONS else without_secrets(value, name)
            for name, value in config.items()
        }
    if isinstance(config, list | tuple):
        return [without_secrets(item, key) for item in config]
    if not isinstance(config, str) or VARIABLE.fullmatch(config):
        return config
    return HIDDEN if key == "to" or is_secret(key) else without_passwords(config)


PLAIN_OPTIONS = ("nullValue", "sep", "delimiter", "header", "encoding", "multiLine", "versionAsOf", "partitionColumn")


class Secrets:
    """Resolves placeholders when a job runs, and remembers the values so that messages can be cleaned of them."""

    def __init__(self, read_secret: Callable[[str, str], str]) -> None:
        self._read_secret = read_secret
        self._shown_as: dict[str, str] = {}
        self._in_sql: dict[str, str] = {}

    def values(self, text: str, hidden: bool = True) -> dict[str, str]:
        """The values of the placeholders in a text. An environment variable in a path or a name is not `hidden`."""
        found = {name: self._look_up(name) for name in variables_in(text) if ":" in name}
        for name, value in found.items():
            if hidden or name.startswith("secret:"):
                self._shown_as[value] = f"${{{name}}}"
        return found

    def resolve(self, text: str, hidden: bool = True) -> str:
        return fill(text, self.values(text, hidden))

    def source(self, source: Source) -> Source:
        """The source with its placeholders filled, but for those in a query, which go in as SQL values."""
        changes: dict[str, Any] = {"options": self._options(source.options)}
        changes |= {key: self.resolve(text, False) for key in ("table", "path") if (text := getattr(source, key))}
        for name, value in self.values(source.location, hidden=bool(source.query)).items():
            if source.query or name.startswith("secret:"):
                self._in_sql[value] = f"${{{name}}}"
        self._in_sql |= dict.fromkeys(_passwords_in(changes.get("path", "")), HIDDEN)
        for text in source.options.values() if source.path else ():
            self._in_sql |= {value: f"${{{name}}}" for name, value in self.values(text).items()}
        if source.connection:
            changes["connection"] = self.connection(source.connection)
        return source.model_copy(update=changes)

    def connection(self, connection: Connection) -> Connection:
        url = self.resolve(connection.url)
        password = connection.password and self.resolve(connection.password)
        for secret in (password, *_passwords_in(url)):
            if secret:
                self._shown_as |= dict.fromkeys((secret, unquote(secret)), HIDDEN)
        user = connection.user and self.resolve(connection.user, hidden=False)
        options = self._options(connection.options)
        named = connection.unity_catalog and self.resolve(connection.unity_catalog, hidden=False)
        filled = {"url": url, "unity_catalog": named, "user": user, "password": password, "options": options}
        return connection.model_copy(update=filled)

    def clean(self, message: str) -> str:
        return without_passwords(_replaced(message, self._shown_as))

    def clean_sql(self, text: str) -> str:
        return _replaced(text, self._in_sql)

    def _options(self, options: dict[str, str]) -> dict[str, str]:
        resolved = {name: self.resolve(value) for name, value in options.items()}
        self._shown_as |= {value: HIDDEN for name, value in resolved.items() if is_secret(name)}
        return resolved

    def _look_up(self, placeholder: str) -> str:
        kind, _, name = placeholder.partition(":")
        if kind == "secret":
            scope, _, key = name.partition("/")
            return self._read_secret(scope, key)
        if name not in os.environ:
            raise SourceError(f"the environment variable {name} is not set")
        return os.environ[name]


def _spellings(value: str) -> set[str]:
    """As it stands, in a URL, and in a SQL string."""
    in_sql = {text.replace("'", quoted) for text in (value, value.replace("\\", "\\\\")) for quoted in ("''", "\\'")}
    return {value, quote(value), quote_plus(value), *in_sql, *(text.replace("${", "$\\{") for text in in_sql)}


def _replaced(text: str, shown_as: dict[str, str]) -> str:
    spellings = {spelling: shown for value, shown in shown_as.copy().items() for spelling in _spellings(value) if value}
    longest_first = sorted(spellings, key=len, reverse=True)
    choices = "|".join(f"({_pattern(spelling)})" for spelling in longest_first)
    return (
        re.sub(choices, lambda found: spellings[longest_first[(found.lastindex or 1) - 1]], text) if choices else text
    )


def _pattern(spelling: str) -> str:
    """What finds it, also in a constant of Spark's, where another character stands in for a quote, \\ or $."""
    found = "".join(r"[^\s0-9A-Za-z]" if letter in "'\\$" else re.escape(letter) for letter in spelling)
    # A very short value is hidden only as a word of its own, or it would cut up every other word.
    return found if len(spelling) > 3 else rf"(?<!\w){found}(?!\w)"
