"""Walk an XML file of any size in bounded memory, with no entity ever fetched or expanded."""

import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NoReturn
from xml.parsers import expat

from flakeband.reports.limits import MAX_DEPTH, MAX_TAG_BYTES
from flakeband.reports.model import MalformedError
from flakeband.reports.text import open_text

_CHUNK = 2**20
_KEPT_TEXT = 100_000
# XML forbids control characters, yet runners copy colour codes from a test's output into it.
_CONTROLS = [chr(code) for code in (*range(9), 11, 12, *range(14, 32), 0xFFFE, 0xFFFF)]
_CONTROL_REFERENCE = re.compile(
    r"&#(?:0*(?:[0-8]|1[124-9]|2\d|3[01]|6553[45])"
    r"|x0*(?:[0-8bcef]|1[\da-f]|fff[ef]|d[89a-f][\da-f]{2}));",
    re.IGNORECASE,
)
_COLOUR = re.compile(r"(?:\x1b|&#27;|&#x0*1[bB];)\[[\d;]*m")
_ROOT = re.compile(r"<!--.*?(?:-->|\Z)|<(?:[\w.-]+:)?([A-Za-z_][\w.-]*)", re.DOTALL)


class Node:
    __slots__ = ("attributes", "children", "parent", "tag", "text")

    def __init__(self, tag: str, attributes: dict[str, str], parent: "Node | None") -> None:
        self.tag = tag
        self.attributes = attributes
        self.parent = parent
        self.children: list[Node] = []
        self.text = ""

    def descendants(self, tag: str) -> Iterator["Node"]:
        for child in self.children:
            if child.tag == tag:
                yield child
            else:
                yield from child.descendants(tag)

    def text_of(self, tag: str) -> str:
        return "\n".join(node.text for node in self.descendants(tag))


def root_tag(head: str) -> str | None:
    """The first element's name, in lower case, if `head` begins an XML document."""
    if not head.lstrip().startswith("<"):
        return None
    return next((match[1].lower() for match in _ROOT.finditer(head) if match[1]), None)


def walk(
    path: Path,
    handlers: Mapping[str, Callable[[Node], None]],
    texts: set[str],
    wanted: Callable[[Node], bool] = bool,
) -> None:
    """Hand each finished element to the handler of its tag, and then forget it.

    Other elements stay, as children of their parent. Tags lose their prefix and are in lower
    case. Only the elements named in `texts` keep their text, if it is `wanted`.
    """
    parser = expat.ParserCreate()
    parser.buffer_text = True
    open_nodes = [Node("", {}, None)]
    tags: dict[str, str] = {}

    def refuse(cause: str) -> NoReturn:
        raise MalformedError(f"line {parser.CurrentLineNumber}: {cause}")

    def start(name: str, attributes: dict[str, str]) -> None:
        tag = tags.get(name) or tags.setdefault(name, name.rpartition(":")[2].lower())
        open_nodes.append(Node(tag, attributes, open_nodes[-1]))
        if tag in texts and wanted(open_nodes[-1]):
            parser.CharacterDataHandler = keep_text
        if len(open_nodes) > MAX_DEPTH:
            refuse(f"elements are nested more than {MAX_DEPTH} deep")

    def keep_text(data: str) -> None:
        node = open_nodes[-1]
        node.text += data
        if len(node.text) > 2 * _KEPT_TEXT:
            node.text = node.text[: _KEPT_TEXT // 2] + node.text[-_KEPT_TEXT // 2 :]

    def end(_name: str) -> None:
        node = open_nodes.pop()
        if node.tag in texts and open_nodes[-1].tag not in texts:
            parser.CharacterDataHandler = None
        if handler := handlers.get(node.tag):
            try:
                handler(node)
            except MalformedError as error:
                refuse(str(error))
            node.children.clear()
        else:
            node.parent = None
            open_nodes[-1].children.append(node)

    parser.StartElementHandler = start
    parser.EndElementHandler = end
    parser.EntityDeclHandler = lambda *_: refuse("declares an XML entity, which no report needs")
    parser.AttlistDeclHandler = lambda *_: refuse("declares attributes, which no report needs")
    _feed(parser, path)


def _feed(parser: expat.XMLParserType, path: Path) -> None:
    ending, fed = False, 0
    try:
        with open_text(path) as file:
            chunk = file.read(_CHUNK).lstrip()
            while chunk:
                following = file.read(_CHUNK)
                # A character reference must not be split between two chunks.
                cut = chunk.rfind("&", -12) if following else -1
                if cut > 0:
                    chunk, following = chunk[:cut], chunk[cut:] + following
                parser.Parse(chunk := _legal(chunk), False)
                if (fed := fed + len(chunk)) - parser.CurrentByteIndex > MAX_TAG_BYTES:
                    place = f"line {parser.CurrentLineNumber}"
                    raise MalformedError(f"{place}: one tag holds over {MAX_TAG_BYTES >> 20} MB")
                chunk = following
        ending = True
        parser.Parse("", True)
    except expat.ExpatError as error:
        cause = "the XML ends too early; was it cut short?" if ending else "not well-formed XML"
        place = f"line {error.lineno}, column {error.offset + 1}"
        raise MalformedError(f"{place}: {cause} ({expat.ErrorString(error.code)})") from error


def _legal(chunk: str) -> str:
    if "&#" in chunk or "\x1b" in chunk:
        chunk = _CONTROL_REFERENCE.sub("", _COLOUR.sub("", chunk))
    for control in _CONTROLS:
        if control in chunk:
            chunk = chunk.replace(control, "")
    return chunk
