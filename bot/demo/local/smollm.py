"""Sets up SmolLM2-1.7B-Instruct (Apache-2.0) for Ollama: download, compress, mend, and clear away the rest."""

import os
import shutil
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from agent.core.errors import SetupError
from agent.core.progress import Progress
from bot.demo.local.download import HubFile, download, sha256_of
from bot.demo.local.ollama import private_ollama

NAME = "smollm2"
REPOSITORY = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
REVISION = "31b70e2e869a7173562077fd711b654946d38674"
FILES = (
    HubFile("config.json", 908, "994f50b16abb4ae00880baefe03c10260b5bd608d2bf586f7056ca05a534feea"),
    HubFile("generation_config.json", 132, "87b916edaaab66b3899b9d0dd0752727dff6666686da0504d89ae0a6e055a013"),
    HubFile("tokenizer.json", 2_104_556, "9ca9acddb6525a194ec8ac7a87f24fbba7232a9a15ffa1af0c1224fcd888e47c"),
    HubFile("tokenizer_config.json", 3_764, "4ec77d44f62efeb38d7e044a1db318f6a939438425312dfa333b8382dbad98df"),
    HubFile("special_tokens_map.json", 655, "2b7379f3ae813529281a5c602bc5a11c1d4e0a99107aaa597fe936c1e813ca52"),
    HubFile("model.safetensors", 3_422_777_952, "f55217be716b6a997b97b9d8d7eb6fad02e00858f5010ec24f64603c3a98a0e8"),
)

_STORE = "store-1"
# The download, Ollama's conversion of it, and two copies of the compressed model are on disk at once.
_DISK_PER_BYTE = 2.7
# The model's own chat format, in Ollama's template language.
_TEMPLATE = "{{ range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n{{ end }}<|im_start|>assistant\n"
_HEADER_BYTES = 8_000_000


def is_set_up(folder: Path) -> bool:
    return (folder / _STORE).exists()


def ensure(folder: Path, progress: Progress) -> Path:
    """The Ollama folder that holds the model. It appears whole or not at all."""
    store, work = folder / _STORE, folder / "setup"
    try:
        if not store.exists() or work.exists():
            with _alone(folder, progress):
                if not store.exists():
                    _build(work, folder / "setup.log", progress).rename(store)
                shutil.rmtree(work, ignore_errors=True)
    except OSError as error:
        raise SetupError(
            f"Could not set up the local model in {folder}: {error.strerror or error}. "
            "Set ASKROW_HOME to a folder that has room and can be written."
        ) from error
    return store


@contextmanager
def _alone(folder: Path, progress: Progress) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / "setup.lock")
    while not lock.is_locked:
        try:
            lock.acquire(timeout=0.5)
        except Timeout:
            progress("Waiting for another Askrow, which is setting up the model", 0, 0)
    try:
        yield
    finally:
        lock.release()


def _build(work: Path, log: Path, progress: Progress) -> Path:
    downloads, draft, final = work / "download", work / "draft", work / "final"
    for leftover in (draft, final):
        shutil.rmtree(leftover, ignore_errors=True)
    downloads.mkdir(parents=True, exist_ok=True)
    _check_room(downloads)
    try:
        progress("Installing Ollama", 0, 0)
        with private_ollama(draft, log) as (ollama, _):
            _download(downloads, progress)
            files = {file.name: _add_blob(draft, downloads / file.name, file.sha256) for file in FILES}
            for news in ollama.call("create", model=NAME, files=files, quantize="q4_K_M"):
                progress("Compressing the model (a few minutes, once)", news.get("completed", 0), news.get("total", 0))
            [shown] = ollama.call("show", model=NAME)
        progress("Finishing the model", 0, 0)
        source = next(line for line in shown["modelfile"].splitlines() if line.startswith("FROM "))
        weights = Path(source.removeprefix("FROM ")).rename(draft / "model.gguf")
        mend_pre_tokeniser(weights)
        with private_ollama(final, log) as (ollama, _):
            files = {weights.name: _add_blob(final, weights, sha256_of(weights))}
            list(ollama.call("create", model=NAME, files=files, template=_TEMPLATE, parameters=_parameters()))
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return final


def _check_room(downloads: Path) -> None:
    needed = sum(file.size for file in FILES) * _DISK_PER_BYTE
    free = shutil.disk_usage(downloads).free + sum(path.stat().st_size for path in downloads.iterdir())
    if free < needed:
        raise SetupError(
            f"Setting up the local model needs {needed / 1e9:.1f} GB of disk for a few minutes (it keeps 1.1 GB), and "
            f"{downloads} has {free / 1e9:.1f} GB. Make room, set ASKROW_HOME to another disk, or set ASKROW_MODEL."
        )


def _download(folder: Path, progress: Progress) -> None:
    total, finished = sum(file.size for file in FILES), 0

    def report(done: int) -> None:
        progress(f"Downloading the model ({total / 1e9:.1f} GB, once)", finished + done, total)

    for file in FILES:
        report(0)
        download(REPOSITORY, REVISION, file, folder, report)
        finished += file.size


def _add_blob(store: Path, file: Path, sha256: str) -> str:
    """Ollama keeps files under their digest. A link saves uploading gigabytes to the same disk."""
    blob = store / "models" / "blobs" / f"sha256-{sha256}"
    try:
        blob.hardlink_to(file)
    except OSError:
        shutil.copyfile(file, blob)
    return f"sha256:{sha256}"


def _parameters() -> dict[str, object]:
    parameters: dict[str, object] = {"temperature": 0, "stop": ["<|im_end|>", "<|im_start|>"]}
    # Ollama counts physical cores, which halves a small virtual machine.
    if (processors := os.cpu_count() or 1) <= 4:
        parameters["num_thread"] = processors
    return parameters


def mend_pre_tokeniser(gguf: Path) -> None:
    """Ollama's import names the `default` pre-tokeniser, which cuts SQL into other tokens than the model learnt.

    The right name is one byte shorter. The unused Jinja template gains a space, so that the tensors need not move.
    """
    with gguf.open("r+b") as file:
        header = file.read(_HEADER_BYTES)
        wrong, right = (_gguf_key(b"tokenizer.ggml.pre") + _gguf_text(name) for name in (b"default", b"smollm"))
        key = _gguf_key(b"tokenizer.chat_template")
        if wrong not in header or key not in header:
            return
        start = header.index(key) + len(key)
        end = start + 8 + struct.unpack_from("<Q", header, start)[0]
        header = header[:start] + _gguf_text(header[start + 8 : end] + b" ") + header[end:]
        file.seek(0)
        file.write(header.replace(wrong, right, 1))


def _gguf_text(text: bytes) -> bytes:
    return struct.pack("<Q", len(text)) + text


def _gguf_key(name: bytes) -> bytes:
    """A key, and the code that says that its value is text."""
    return _gguf_text(name) + struct.pack("<I", 8)
