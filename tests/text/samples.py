"""Small PDF and Office files, written part by part."""

import io
import zipfile

RELATION = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
NAMESPACES = (
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
    'xmlns:p="http://schemas.openxmlformats.org/presentationml/2006/main" '
    'xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main" '
    'xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006" '
    f'xmlns:r="{RELATION}"'
)
SHEET = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'


def pdf(pages, info="", trailer="", bookmark=""):
    """Each page is a list of lines. The bookmark leads to the last page."""
    numbers = [7 + 2 * index for index in range(len(pages))]
    objects = [
        f"<</Type/Catalog/Pages 2 0 R{'/Outlines 5 0 R' if bookmark else ''}>>",
        f"<</Type/Pages/Count {len(pages)}/Kids[{' '.join(f'{number} 0 R' for number in numbers)}]>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
        f"<<{info}>>",
        "<</First 6 0 R/Last 6 0 R/Count 1>>",
        f"<</Title({bookmark})/Parent 5 0 R/Dest[{numbers[-1]} 0 R/Fit]>>",
    ]
    for number, lines in zip(numbers, pages, strict=True):
        stream = "BT /F 12 Tf 14 TL 50 700 Td " + " ".join(f"({line}) Tj T*" for line in lines) + " ET"
        resources = "/MediaBox[0 0 600 800]/Resources<</Font<</F 3 0 R>>>>"
        objects.append(f"<</Type/Page/Parent 2 0 R{resources}/Contents {number + 1} 0 R>>")
        objects.append(f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream")
    text, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += f"{len(text):010} 00000 n \n"
        text += f"{number} 0 obj\n{body}\nendobj\n"
    end = f"trailer\n<</Size {len(objects) + 1}/Root 1 0 R/Info 4 0 R{trailer}>>\nstartxref\n{len(text)}\n%%EOF"
    return (text + table + end).encode("cp1252")


def relations(*pairs):
    links = (
        f'<Relationship Id="r{n}" Type="{RELATION}/{kind}" Target="{to}"/>' for n, (kind, to) in enumerate(pairs)
    )
    namespace = "http://schemas.openxmlformats.org/package/2006/relationships"
    return f'<Relationships xmlns="{namespace}">{"".join(links)}</Relationships>'


def package(main, parts, properties=""):
    parts = {
        "_rels/.rels": relations(("officeDocument", main), ("core-properties", "/docProps/core.xml")),
        "docProps/core.xml": f"<coreProperties>{properties}</coreProperties>",
        **parts,
    }
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    return file.getvalue()


def paragraph(*runs, style=""):
    texts = "".join(f"<w:r><w:t>{run}</w:t></w:r>" for run in runs)
    return f'<w:p><w:pPr><w:pStyle w:val="{style}"/></w:pPr>{texts}</w:p>'


def docx(body, properties="", prologue=""):
    styles = (
        '<w:docDefaults><w:rPrDefault><w:rPr><w:lang w:val="de-DE"/></w:rPr></w:rPrDefault></w:docDefaults>'
        '<w:style w:styleId="berschrift1"><w:name w:val="heading 1"/></w:style>'
    )
    parts = {
        "word/document.xml": f"{prologue}<w:document {NAMESPACES}><w:body>{body}</w:body></w:document>",
        "word/_rels/document.xml.rels": relations(("styles", "styles.xml")),
        "word/styles.xml": f"<w:styles {NAMESPACES}>{styles}</w:styles>",
    }
    return package("word/document.xml", parts, properties)


def pptx(slides, order):
    """Each slide is its attributes and a mapping from placeholder type to text."""
    listed = "".join(f'<p:sldId id="{256 + n}" r:id="r{n}"/>' for n in order)
    parts = {
        "ppt/presentation.xml": f"<p:presentation {NAMESPACES}><p:sldIdLst>{listed}</p:sldIdLst></p:presentation>",
        "ppt/_rels/presentation.xml.rels": relations(*(("slide", f"slides/{n}.xml") for n in range(len(slides)))),
    }
    for number, (attributes, texts) in enumerate(slides):
        shapes = "".join(
            f'<p:sp><p:nvSpPr><p:nvPr><p:ph type="{kind}"/></p:nvPr></p:nvSpPr>'
            f"<p:txBody><a:p><a:r><a:t>{text}</a:t></a:r></a:p></p:txBody></p:sp>"
            for kind, text in texts.items()
        )
        parts[f"ppt/slides/{number}.xml"] = f"<p:sld {NAMESPACES} {attributes}>{shapes}</p:sld>"
    return package("ppt/presentation.xml", parts)


def xlsx(sheets):
    """Each sheet is its name, its state and a mapping from cell address to value."""
    listed, parts = "", {}
    for number, (name, state, values) in enumerate(sheets):
        listed += f'<sheet name="{name}" sheetId="{number + 1}" state="{state}" r:id="r{number}"/>'
        cells = "".join(
            f'<c r="{place}" t="inlineStr"><is><t>{value}</t></is></c>'
            if isinstance(value, str)
            else f'<c r="{place}"><v>{value}</v></c>'
            for place, value in values.items()
        )
        parts[f"xl/worksheets/{number}.xml"] = (
            f"<worksheet {SHEET}><sheetData><row>{cells}</row></sheetData></worksheet>"
        )
    parts["xl/workbook.xml"] = f"<workbook {SHEET} {NAMESPACES}><sheets>{listed}</sheets></workbook>"
    parts["xl/_rels/workbook.xml.rels"] = relations(
        *(("worksheet", f"worksheets/{n}.xml") for n in range(len(sheets)))
    )
    return package("xl/workbook.xml", parts)
