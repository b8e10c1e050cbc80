"""What `syntax-models evaluate` measures and writes, for each kind of model and of data file."""

import math
import warnings
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO, TypeVar

from syntax_models.data import minimal_pairs, treebanks
from syntax_models.data.english.parser import Parser
from syntax_models.data.named import DATASETS, load_split
from syntax_models.data.pairs import Pair, PairFile, read_pair_file
from syntax_models.data.paraphrases import COLUMNS, ParaphraseRow, read_paraphrases
from syntax_models.data.tables import Column, Row, Table
from syntax_models.data.tables.columns import has_any_column
from syntax_models.data.tables.writer import RowWriter, check_suffix, open_output, tsv_line
from syntax_models.data.units import SIDES, PairUnits
from syntax_models.errors import InputError
from syntax_models.evaluation import DEFAULT_SAMPLE_SIZE, Progress, Report, Request, paraphrases
from syntax_models.evaluation.judges import FluencyJudge, SimilarityJudge
from syntax_models.evaluation.minimal_pairs import evaluate_minimal_pairs
from syntax_models.evaluation.pairs import PairResults, category, check_pairs, evaluate_pairs
from syntax_models.evaluation.probe import probe_templates
from syntax_models.evaluation.sentences import DEFAULT_SAMPLES, evaluate_sentences
from syntax_models.metrics import check_installed
from syntax_models.models.common.sentences.modeling import SentenceModel
from syntax_models.pipelines.base import UnknownWords
from syntax_models.pipelines.paraphrase import check_paraphraser
from syntax_models.pipelines.paraphrase.templates import reads_syntax

Judge = TypeVar("Judge")

_PAIR_FLAGS = (
    *("source_column", "target_column", "target_file", "emphasis_column", "tree_column"),
    "feature_column",
    *("max_words", "extra_metrics", "multi_reference", "by", "predictions"),
    *("num_samples", "num_beams", "max_length"),
)
_PARAPHRASE_FLAGS = (
    *("parser_model", "fluency_judge", "similarity_judge", "rating_sheet", "predictions"),
    *("latent_temperature", "num_beams", "max_length"),
)


def make_report(model: Any, tokenizer: Any, request: Request, progress: Progress) -> Report:
    measure = on_trees if isinstance(model, SentenceModel) else on_pairs
    if measure is on_trees and not treebanks.is_treebank(request.data, encoding=request.encoding):
        if has_any_column(request.data, minimal_pairs.COLUMNS, request.encoding):
            measure = on_minimal_pairs
        elif has_any_column(request.data, COLUMNS, request.encoding):
            measure = on_paraphrases
    return measure(model, tokenizer, request, progress)


def on_minimal_pairs(model: Any, tokenizer: Any, request: Request, progress: Progress) -> Report:
    request.allow("minimal pairs", "parser_model", "sample_size")
    size, seed = request.sample_size or DEFAULT_SAMPLE_SIZE, request.seed
    with Parser(request.parser_model) if reads_syntax(model) else nullcontext() as parser:
        pairs = minimal_pairs.read_minimal_pairs(request.data, encoding=request.encoding)
        return evaluate_minimal_pairs(
            model, tokenizer, pairs, parser, sample_size=size, seed=seed, progress=progress
        )


def on_trees(model: Any, tokenizer: Any, request: Request, progress: Progress) -> Report:
    request.allow("a treebank", "probe", "num_samples")
    sentences, seed = _read_trees(request.data, request), request.seed
    probed = {}
    if request.probe is not None:
        others = _read_trees(request.probe, request)
        probed["by_probe"] = probe_templates(model, tokenizer, others, sentences, seed)
    samples = request.generation.get("num_samples", DEFAULT_SAMPLES)
    metrics = evaluate_sentences(
        model, tokenizer, sentences, samples=samples, seed=seed, progress=progress
    )
    return {**metrics, **probed}


def _read_trees(data: Path, request: Request) -> list[treebanks.Sentence]:
    """`data` is a path or, if there is none of that name, a named split such as tatoeba/test."""
    name, _, split = data.as_posix().partition("/")
    if data.exists() or name not in treebanks.TREEBANKS or data.suffix:
        return treebanks.read_treebank(data, encoding=request.encoding)
    return treebanks.load_treebank(name, split, request.data_dir)


@dataclass(frozen=True)
class PairData:
    pairs: list[Pair]
    file: PairFile | None
    paths: list[Path]
    """The files that it came from, which no output may replace."""
    multi_reference: bool = False

    def write_predictions(
        self, stream: TextIO, results: PairResults, kept: list[int], path: Path | None = None
    ) -> None:
        """`results` are for the pairs numbered `kept`; the others get empty cells."""
        added: list[tuple[str, float | None]] = [("", None)] * len(self.pairs)
        for row, text, score in zip(
            kept, results.predictions, results.log_likelihoods, strict=True
        ):
            added[row] = text, score if math.isfinite(score) else None
        names = ["prediction", "target_score"]
        if self.file is None:
            stream.write(tsv_line(["source", "target", *self.pairs[0].columns, *names]))
            for pair, (text, number) in zip(self.pairs, added, strict=True):
                cells = *pair.columns.values(), text, "" if number is None else str(number)
                stream.write(tsv_line([pair.source, pair.target, *cells]))
            return
        if self.file.target_table is None:
            writer = RowWriter(stream, self.file.table, names, path)
            remaining = iter(added)
            for line in self.file.table:
                writer.write(line, next(remaining) if line.cells else ())
        else:
            table = self.file.table
            sides = SIDES if table.format == "lines" else SIDES[1:]  # Other tables keep their own.
            writer = RowWriter(stream, table, [*sides, *names], path)
            for pair, values in zip(self.pairs, added, strict=True):
                line = Row(pair.origin, {table.columns[0]: pair.source})
                writer.write(line, (*(getattr(pair, side) for side in sides), *values))


def read_pair_data(
    data: Path,
    data_dir: Path | None,
    source_column: str | None,
    target_column: str | None,
    target_file: Path | None,
    encoding: str | None,
    feature_columns: Sequence[Column] = (),
) -> PairData:
    """`data` is a file or, if there is none of that name, `NAME/SPLIT` from the catalog."""
    name, _, split = data.as_posix().partition("/")
    if data.is_file() or name not in DATASETS or data.suffix:
        if data_dir is not None:
            raise InputError(f"{data}: --data-dir is only for a named split, such as cogs/gen")
        file = read_pair_file(
            data, source_column, target_column, target_file, encoding, feature_columns, None
        )
        paths = [table.file.path for table in (file.table, file.target_table) if table]
        return PairData(file.pairs, file, paths)
    dataset = DATASETS[name]
    if source_column or target_column or target_file:
        raise InputError(f"{data}: a named split has its own source and target; name neither")
    if split not in (known := dataset.files or ("train", "test")):
        splits = ", ".join(f"{name}/{other}" for other in known)
        raise InputError(f"{data}: no such file or split. Choose from: {splits}.")
    files = [Path(file) for file in (*dataset.files.values(), *dataset.target_files.values())]
    places = [Path(data_dir or "", *file.parts[start:]) for file in files for start in (0, 1)]
    pairs = load_split(name, split, data_dir) or []
    return PairData(pairs, None, [p for p in places if p.is_file()], split in dataset.other_targets)


def on_pairs(model: Any, tokenizer: Any, request: Request, progress: Progress) -> Report:
    request.allow("pairs", *_PAIR_FLAGS)
    columns = request.source_column, request.target_column, request.target_file
    features = tokenizer.format_with(feature_columns=request.feature_column).feature_columns
    data = read_pair_data(request.data, request.data_dir, *columns, request.encoding, features)
    # Every mistake is found before the slow part, and before an old output is overwritten.
    if request.extra_metrics:
        check_installed()
    given = tokenizer.read_pairs(
        data.pairs,
        emphasis_column=request.emphasis_column,
        tree_column=request.tree_column,
        feature_columns=features,
    )
    kept = _within(given, tokenizer.units, request.max_words)
    pairs = [given[row] for row in kept]
    check_pairs(model, tokenizer, pairs)
    unknown = UnknownWords(tokenizer)
    for pair in pairs:
        unknown.add(pair.source, pair.target)
        if request.by is not None:
            category(pair, request.by)
    path = request.predictions
    with open_output(path, data.paths) if path else nullcontext() as stream:
        if path and data.file is not None:
            check_suffix(path, data.file.table)
        unknown.warn()
        results = evaluate_pairs(
            model,
            tokenizer,
            pairs,
            batch_size=request.batch_size,
            multi_reference=request.multi_reference or data.multi_reference,
            progress=progress,
            **request.generation,
        )
        if stream is not None:
            data.write_predictions(stream, results, kept, path)
    report: Report = (
        results.metrics | results.overlap(extra=request.extra_metrics) | results.trust()
    )
    if request.max_words is not None:
        report["too_long"] = len(given) - len(kept)
    report["intervals"] = results.intervals()
    report["unchanged_source"] = results.unchanged_source(extra=request.extra_metrics)
    report["by_length"] = results.by_length()
    if request.by is not None:
        report["by_column"] = results.by_column(request.by)
    return report


def _within(pairs: list[Pair], units: PairUnits, limit: int | None) -> list[int]:
    """The places of the pairs that have at most `limit` words a side."""
    longer = [max(units.source.count(p.source), units.target.count(p.target)) for p in pairs]
    kept = [row for row, words in enumerate(longer) if limit is None or words <= limit]
    if not kept:
        raise InputError(f"every pair has a side of over {limit} words (--max-words)")
    if len(kept) < len(pairs):
        warnings.warn(f"left out {len(pairs) - len(kept):,} pairs (--max-words)", stacklevel=1)
    return kept


def on_paraphrases(model: Any, tokenizer: Any, request: Request, progress: Progress) -> Report:
    request.allow("paraphrase rows", *_PARAPHRASE_FLAGS)
    check_paraphraser(model)
    rows = read_paraphrases(request.data, encoding=request.encoding)
    with _optional(Parser, request.parser_model, "template_match") or nullcontext() as parser:
        fluency = _optional(FluencyJudge, request.fluency_judge, "perplexity")
        similarity = _optional(SimilarityJudge, request.similarity_judge, "similarity")
        judges = paraphrases.Judges(parser, fluency, similarity)
        settings = request.generation | {"latent_temperature": request.latent_temperature}
        outputs = paraphrases.generate_paraphrases(
            model, tokenizer, rows, request.batch_size, **settings
        )
        systems = {"model": outputs, **paraphrases.yardsticks(rows)}
        _write_outputs(request, rows, systems)
        figures = {}
        for done, (system, texts) in enumerate(systems.items(), 1):
            progress(done / (len(systems) + 1))
            figures[system] = paraphrases.measure_paraphrases(rows, texts, judges)
    template, count = paraphrases.commonest_template(rows)
    return {
        **figures["model"],
        "templates_given": paraphrases.is_guided(model, settings),
        "by_system": figures,
        "commonest_template": template,
        "commonest_template_examples": count,
    }


def _optional(load: Callable[[Any], Judge], given: Any, measure: str) -> Judge | None:
    """A judge that was named has to load. Without a default one, its measure is left out."""
    try:
        return load(given)
    except InputError as error:
        if given is not None:
            raise
        warnings.warn(f"{measure} is not measured. {error}", stacklevel=1)
        return None


def _write_outputs(
    request: Request, rows: list[ParaphraseRow], systems: dict[str, list[str]]
) -> None:
    taken = [request.data]
    if request.predictions is not None:
        table = Table(request.data, COLUMNS, encoding=request.encoding)
        outputs = iter(systems["model"])
        check_suffix(request.predictions, table)
        with open_output(request.predictions, taken) as stream:
            writer = RowWriter(stream, table, ["paraphrase"], request.predictions)
            for row in table:
                writer.write(row, [next(outputs)] if row.cells else [])
        taken.append(request.predictions)
    if (path := request.rating_sheet) is not None:
        with (
            open_output(path, taken) as sheet,
            open_output(path.with_suffix(".key.csv"), taken) as key,
        ):
            paraphrases.write_rating_sheet(sheet, key, rows, systems, request.seed)
