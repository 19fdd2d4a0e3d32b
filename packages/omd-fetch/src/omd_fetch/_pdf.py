"""A PDF's text."""

from io import BytesIO

from pypdf import PdfReader


def convert_pdf(body: bytes) -> tuple[str, str]:
    pages = [page.extract_text().strip() for page in PdfReader(BytesIO(body)).pages]
    text = "\n\n".join(f"[Page {number}]\n{page}" for number, page in enumerate(pages, 1) if page)
    empty = pages.count("")
    note = f"{empty} of {len(pages)} pages hold no text; they may be scans." if empty else ""
    # Broken font tables yield lone surrogates, which no JSON reader downstream accepts.
    return text.encode(errors="replace").decode(), note
