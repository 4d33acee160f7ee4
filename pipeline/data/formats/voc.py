"""PASCAL VOC: one XML file per image; corners are first and last pixels, counted from 1."""

import os
import re
from functools import partial
from xml.etree.ElementTree import Element, ParseError, TreeBuilder

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser

from rcnn.pipeline.data.folder import Folder
from rcnn.pipeline.data.images import read_bytes
from rcnn.pipeline.data.layout import SingleFiles
from rcnn.pipeline.data.limits import MAX_NESTING, MAX_XML_BYTES
from rcnn.pipeline.data.lookup import stem
from rcnn.pipeline.data.problems import FileError
from rcnn.pipeline.data.raw import DIFFICULT, Convention, Parts, Sheet
from rcnn.pipeline.data.text import flag, number, peek

SUFFIXES = (".xml",)
CONVENTION = Convention("object", one_based=True)
CORNERS = ("xmin", "ymin", "xmax", "ymax")


def claim(folder: Folder, files: list[str]) -> list[str]:
    ours = any(re.search(rb"[<:](annotation|bndbox)[\s>/]", peek(file)) for file in files)
    return files if ours else []


def read(folder: Folder, claimed: list[str]) -> Parts:
    return SingleFiles(folder, claimed, CONVENTION, partial(_parse, folder)).parts()


def _parse(folder: Folder, sheet: Sheet) -> bool:
    root = _load(sheet.source)
    objects = root.findall("object")
    if root.tag != "annotation" and not objects:
        return False
    if not objects and root.find(".//bndbox") is not None:
        raise FileError(sheet.source, "its boxes must be in <object>s directly under the root.")
    sheet.declared = folder.class_list(os.path.dirname(sheet.source))
    if (size := root.find("size")) is not None:
        sheet.declare_size(size.findtext("width"), size.findtext("height"))
    folder.attach(sheet, [stem(sheet.source), root.findtext("filename") or ""])
    for at, item in enumerate(objects, start=1):
        boxes = item.findall("bndbox")
        if len(boxes) > 1:
            sheet.tell("note", "several boxes in one object", f"read as {len(boxes)} boxes.", at)
        try:
            if not boxes:
                raise ValueError("it has no <bndbox>")
            flags = DIFFICULT * flag(item.findtext("difficult"))
            for box in boxes:
                sheet.add(at, item.findtext("name") or "", _corners(box), flags)
        except ValueError as error:
            sheet.bad_box(error, at)
    return True


def _corners(box: Element) -> list[float]:
    corners = []
    for tag in CORNERS:
        try:
            corners.append(number(box.findtext(tag)))
        except ValueError as error:
            raise ValueError(f"<{tag}>: {error}") from None
    return corners


def _load(file: str) -> Element:
    """The root element, with tags in lower case and without namespaces."""
    data = read_bytes(file, MAX_XML_BYTES).lstrip()
    builder = TreeBuilder()
    parser = DefusedXMLParser(target=builder)
    # Straight from expat to the builder, both in C, for speed; the guards stay in place.
    parser.parser.ordered_attributes = False
    parser.parser.StartElementHandler = builder.start
    parser.parser.EndElementHandler = builder.end
    try:
        parser.feed(data)
        root = parser.close()
    except DefusedXmlException:
        raise FileError(file, "declares XML entities, which are refused; remove them.") from None
    except (LookupError, ValueError):
        declared = re.search(rb"encoding\s*=\s*.([\w.-]+)", peek(file))
        name = declared[1].decode().upper() if declared else "that it declares"
        raise FileError(file, f"the encoding {name} cannot be read; save it as UTF-8.") from None
    except ParseError as error:
        reason = str(error).rpartition(": line")[0]
        message = f"is not valid XML ({reason}); mend it, or save it in the encoding it declares"
        raise FileError(file, f"{message}, else UTF-8.", f"line {error.position[0]}") from None
    level = [root]
    for _ in range(MAX_NESTING):
        for element in level:
            element.tag = element.tag.rpartition("}")[2].lower()
        if not (level := [child for element in level for child in element]):
            return root
    raise FileError(file, f"is nested over {MAX_NESTING} levels deep, the limit.")
