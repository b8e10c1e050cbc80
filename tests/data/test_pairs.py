import csv
import io
import json
import re
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from syntax_models.data.pairs import Pair, read_pairs
from syntax_models.data.sources import SourceFormat
from syntax_models.errors import InputError

SHARED = Path(__file__).parents[3] / "shared" / "data"
PAIRS = [("it is hot", "il fait chaud"), ("we are late", "on est là")]
TSV = "it is hot\til fait chaud\nwe are late\ton est là\n"
CSV = TSV.replace("\t", ",")
OBJECTS = [{"Source": source, "TARGET": target} for source, target in PAIRS]

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def read(path, **options):
    return [(pair.source, pair.target) for pair in read_pairs(path, **options)]


def rows(template):
    return "".join(template.format(s=s, t=t, n=n) + "\n" for n, (s, t) in enumerate(PAIRS))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("g[1].tsv", TSV),
        ("a.csv", TSV),
        ("a.CSV", CSV),
        ("a.csv", rows("{s};{t}")),
        ("a.csv", "sep=;\n" + rows("{s};{t}")),
        ("a.csv", rows('"{s}", "{t}"')),
        ("a.txt", "source,target\n" + CSV),
        ("a.tsv", "# Source \t TARGET\n" + TSV),
        ("a.tsv", '"source"\t"target"\n' + rows('"{s}"\t"{t}"')),
        ("a.tsv", "\n\t\n" + TSV.replace("\n", "\t\t\n\n")),
        ("a.tsv", TSV.replace(" ", "\xa0 ").replace("à", "a\u0300")),
        ("a.csv", rows(",{s},{t},")),
        ("a.csv", "id,target,note,source\n" + rows("{n},{t},,{s}")),
        ("a.csv", ",source,target\n" + rows("{n},{s},{t}")),
        ("a.jsonl", "\n\n".join(map(json.dumps, OBJECTS))),
        ("a.txt", "\n".join(map(json.dumps, OBJECTS))),
        ("a.jsonl", "\n".join(map(json.dumps, PAIRS))),
        ("a.json", json.dumps(OBJECTS)),
        ("a.json", json.dumps(OBJECTS, indent=2)),
        ("a.json", json.dumps(PAIRS)),
        ("a.txt", rows("IN: {s} OUT: {t} ")),
        ("a.txt", rows("{s} ||| {t}")),
        ("a.csv", "target ||| id ||| source\n" + rows("{t} ||| {n} ||| {s}")),
        ("a.tsv", TSV.replace("it is hot", '"it is\nhot"')),
        ("a.tsv", "source\ttarget\n" + TSV.replace("on est là", '"on\n\nest là"')),
        ("a.tsv", TSV.replace("it is hot", '"it is\thot"')),
        ("a.json", json.dumps({"data": OBJECTS})),
        ("a.jsonl", json.dumps({"rows": OBJECTS}, indent=2)),
        ("a.json", json.dumps({"pairs": PAIRS})),
        ("a.json", json.dumps(pd.DataFrame(OBJECTS).to_dict("list"))),
        ("a.json", pd.DataFrame(OBJECTS).to_json()),
        ("a.json", pd.DataFrame(OBJECTS).to_json(orient="split")),
    ],
)
def test_plain_layouts_are_read_without_a_word(save, name, content):
    assert read(save(name, content)) == PAIRS


@pytest.mark.parametrize(
    ("name", "content", "note"),
    [
        ("a.txt", TSV.encode("utf-16"), ":1: not UTF-8, so read as utf-16"),
        ("a.csv", "My pairs, 2024\n\nsource;target\n" + rows("{s};{t}"), ":3: this is the header"),
        ("a.csv", "Phrases,\n,\nEnglish,French\n" + CSV, "'English' as the source"),
        ("a.tsv", "output\tinput\n" + rows("{t}\t{s}"), "read as a header"),
        ("a.tsv", "Sentence\tGloss\n" + TSV, "read as a header"),
        ("a.csv", ",0,1\n" + rows("{n},{s},{t}"), "read as a header"),
        ("a.csv", "id,src,tgt\n" + rows("{n},{s},{t}"), "'src' is read as the source"),
        ("a.tsv", rows("source\ttarget\n{s}\t{t}"), ":3: the header is repeated"),
        ("a.jsonl", rows('{{"translation": {{"en": "{s}", "fr": "{t}"}}}}'), "translation.en"),
        ("a.json", json.dumps({"source": "Tatoeba", "v": [[1]], "data": OBJECTS}), "under 'data'"),
        ("a.tsv", rows("{s}\t{t}\tV"), "column 3, with 'V', is not used.*--feature-column 3"),
        ("a.tsv", "source\ttarget\tmy tags\n" + rows("{s}\t{t}\tV;PST"), "-column 'my tags'"),
    ],
)
def test_a_guess_is_reported(save, name, content, note):
    with pytest.warns(UserWarning) as caught:
        assert read(save(name, content)) == PAIRS
    assert any(re.search(note, str(warning.message)) for warning in caught)


def test_a_possible_header_is_kept_and_reported_until_a_flag_names_it(save):
    path = save("a.tsv", "Casual\tFormal\n" + TSV)
    with pytest.warns(UserWarning, match=":1: read as an example"):
        assert read(path) == [("Casual", "Formal"), *PAIRS]
    assert read(path, source_column="casual", target_column="formal") == PAIRS


def test_a_first_pair_of_single_words_is_no_header(save):
    pairs = [("jump", "JUMP"), ("jump twice", "JUMP JUMP")]
    assert read(save("a.tsv", "\n".join(map("\t".join, pairs)))) == pairs


@pytest.mark.parametrize("separator", ["\t", ","])
def test_words_that_look_like_values_stay_text(save, separator):
    pairs = [("null", "NA"), ("nan", "007"), ("2020-01-01", "None"), ("=SUM(1)", "1.50")]
    assert read(save("a.csv", "\n".join(map(separator.join, pairs)))) == pairs


def test_json_numbers_keep_their_spelling(save):
    assert read(save("a.jsonl", '{"source": 1.50, "target": 7}')) == [("1.50", "7")]


def test_a_quote_in_a_tsv_is_text_and_merges_no_rows(save):
    pairs = [('"open', "a"), ("b", 'shut"'), ('"Hi" , he said', '" salut "'), ('"both"', '""')]
    assert read(save("a.tsv", "\n".join(map("\t".join, pairs)))) == pairs


def test_a_spreadsheets_tsv_quoting_is_undone_only_on_evidence(save):
    assert read(save("a.tsv", '"say ""hi"""\t"a, b"\n')) == [('say "hi"', "a, b")]
    with pytest.warns(UserWarning, match="quotes around a field are kept"):
        assert read(save("a.tsv", '"hi"\tsalut\n')) == [('"hi"', "salut")]


def test_a_mark_inside_every_sentence_is_not_the_separator(save):
    assert read(save("a.csv", "a b ; b,B A\nc a ; c,C A\n"))[0] == ("a b ; b", "B A")
    assert read(save("a.csv", "a, b;B A\na, c;C A\n"))[0] == ("a, b", "B A")


def test_other_columns_and_origins_are_kept(save):
    path = save("a.tsv", "\n" + rows("{s}\t{t}\tcase"))
    assert read_pairs(path, other_columns=[3])[1] == Pair(*PAIRS[1], f"{path}:3", {"3": "case"})
    path = save("a.csv", 'source,Note,target\n"a\nb",x,c\nd,y,e\n')
    assert read_pairs(path) == [
        Pair("a b", "c", f"{path}:2", {"Note": "x"}),
        Pair("d", "e", f"{path}:4", {"Note": "y"}),
    ]


def test_a_column_that_is_used_gets_no_warning(save):
    assert read(save("a.tsv", rows("{s}\t{t}\tV;PST")), feature_columns=["3"]) == PAIRS


@pytest.mark.parametrize("tags", ["V;PST", " v, pst", "\uff36\uff1bPST", ["V", "PST"]])
def test_features_however_they_are_typed(save, tags):
    path = save("a.jsonl", json.dumps(OBJECTS[0] | {"tags": tags}))
    pairs = read_pairs(path, feature_columns=["tags"])
    [pair] = SourceFormat(feature_columns=("tags",)).read_pairs(pairs)
    assert pair.source.tags == ("⟨V⟩", "⟨PST⟩")


def test_a_doubtful_feature_column_is_named(save):
    with pytest.warns(UserWarning, match="column 4, with 'x', is not used"):
        assert read(save("a.tsv", rows("{s}\tV\t{t}\tx")), feature_columns=[2]) == PAIRS
    path = save("a.csv", "source,target,tags\n" + rows("{s},{t},"))
    with pytest.warns(UserWarning, match="the feature column 'tags' is empty"):
        assert read(path, feature_columns=["tags"]) == PAIRS
    with pytest.raises(InputError, match="column 'target' is the target"):
        read(path, feature_columns=["target"])


def test_numbers_may_be_sources_with_a_warning(save):
    with pytest.warns(UserWarning, match="column 1 looks like ids, but is read as the source"):
        assert read(save("a.tsv", "10\tten\n2\ttwo\n")) == [("10", "ten"), ("2", "two")]


def test_one_example_with_a_list_is_no_wrapper(save):
    assert read(save("a.json", json.dumps(OBJECTS[0] | {"spans": [{"end": 1}]}))) == PAIRS[:1]


def test_columns_are_chosen_by_name_or_number(save):
    path = save("a.csv", "key,Fr text,before\n" + rows("{n},{t},{s}"))
    assert read(path, source_column="Before", target_column="fr text") == PAIRS
    path = save("a.tsv", rows("{n}\t{t}\t{s}"))
    assert read(path, source_column="3", target_column=2) == PAIRS


def test_a_very_long_field_is_left_for_the_model_to_refuse(save):
    assert len(read(save("a.csv", "word " * 100_000 + ",x"))[0][0].split()) == 100_000


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.tsv", TSV + "alone\n", ":3: expected 2 tab-separated fields, but found 1"),
        ("a.tsv", TSV + "a\tb\tc\n", ":3: expected 2 .* found 3"),
        ("a.csv", "source,target\n" + rows("{s},x,{t}"), ":2: expected 2 .* in quotes"),
        ("a.csv", CSV + "a,\n", ":3: the target is empty"),
        ("a.tsv", "My best pairs\n" + TSV, ":1: .*title"),
        ("a.csv", "My best pairs,\n" + CSV, ":1: .*title"),
        ("a.csv", CSV + '"open,a\nb,c\n', ':3: a field starts with "'),
        ("a.csv", "a,b;c\nd,e;f\n", "commas and semicolons both"),
        ("a.tsv", rows("{n}\t{s}\t{t}"), "column 1 looks like ids.*--source-column"),
        ("a.tsv", rows("10\t{s}\t5{n}\t{t}"), "column 1 looks like ids"),
        ("a.tsv", rows("{s}\t50\t{t}"), "column 2 looks like ids"),
        (
            "a.tsv",
            "Wert\tDer erste Satz\tZiel\n" + rows("-0.5\t{s}\t{t}"),
            "column 1 looks like ids",
        ),
        ("a.tsv", rows("{n}\t{s}"), "column 1 looks like ids or labels"),
        ("a.txt", rows("{s} ||| {t} ||| 0-0"), "columns are: 1, 2, 3.*--source-column"),
        ("a.tsv", 'a\t"open\nb\nc\tshut"\nd\te\n', ":2: expected 2"),
        ("a.json", json.dumps({"train": OBJECTS, "test": OBJECTS}), "'train' and 'test' each"),
        (
            "a.json",
            '{"data": [\n{"source": "a", "target": "b"},\n{"source": "a"}]}',
            ":3: 'target'",
        ),
        ("a.csv", "target\n" + rows("{t}"), "no filled column for the source. The columns are: t"),
        ("a.csv", "id,target\n" + rows("{n},{t}"), "looks like ids"),
        ("a.csv", "source,target,Source\na,b,c\n", "columns 1 and 3 are both named"),
        ("a.jsonl", '{"a": "x", "b": "y", "c": "z"}', "The columns are: a, b, c"),
        ("a.jsonl", '{"source": "a", "target": "b"}\n{"source": "a"}', ":2: 'target' is missing"),
        ("a.jsonl", '{"source": "a", "target": "b"}\n{"source"', ":2: not valid JSON"),
        ("a.jsonl", '{"source": "a", "target": ["b", "c"]}', ":1: .*several values"),
        ("a.jsonl", '{"source": "a", "target": "b", "target": "c"}', "same key twice"),
        ("a.jsonl", '{"source": "\\ud83d", "target": "b"}', "half of a character"),
        ("a.json", '[\n{"source": "a",\n"target": "b"},\n{"source": "a", "target": null}]', ":4:"),
        ("a.json", '["one sentence", "another"]', "expected an object"),
        pytest.param("a.json", "[" * 100_000, "not usable JSON", id="nested"),
        ("a.txt", "IN: a OUT: b\nIN: c\n", ":2: expected one `IN"),
        ("a.txt", "one sentence\nanother\n", "--target-file"),
        ("a.tsv", "source\ttarget\n", "no examples"),
        ("a.csv", "", "no examples"),
    ],
)
def test_a_bad_file_gets_its_line_and_cause(save, name, content, message):
    path = save(name, content)
    with pytest.raises(InputError, match=message) as caught:
        read_pairs(path)
    assert str(caught.value).startswith(str(path))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"source_column": "sorce"}, "no column 'sorce'. The columns are: source, target"),
        ({"target_column": 3}, "no column 3"),
        ({"target_column": "0"}, "no column '0'"),
        ({"source_column": 1, "target_column": "source"}, "both the source and the target"),
    ],
)
def test_a_bad_column_is_named(save, options, message):
    with pytest.raises(InputError, match=message):
        read_pairs(save("a.tsv", "source\ttarget\n" + TSV), **options)


@pytest.mark.parametrize(
    ("source", "target"),
    [("t.en", "t.fr"), ("t.src", "t.tgt"), ("src-t.txt", "tgt-t.txt"), ("t.en.txt", "t.pt-BR.txt")],
)
def test_aligned_files_are_found_by_name(save, source, target):
    save(target, rows("{t}") + "\n\n")
    save("t.md", "notes")
    with pytest.warns(UserWarning, match=target):
        assert read(save(source, rows("{s}"))) == PAIRS


def test_two_possible_partners_need_the_flag(save):
    source, french, _ = save("t.en", rows("{s}")), save("t.fr", rows("{t}")), save("t.de", "a\nb")
    with pytest.raises(InputError, match=r"t\.de or t\.fr. Choose with --target-file"):
        read_pairs(source)
    assert read(source, target_file=french) == PAIRS


def test_stray_carriage_returns_shift_no_pair(save):
    source = save("t.en", rows("{s}").replace("is ", "is\r"))
    target = save("t.fr", rows("{t}").replace("on ", "on\r"))
    with pytest.warns(UserWarning, match=r"t\.en:1: a carriage|t\.fr:2: a carriage"):
        assert read(source, target_file=target) == PAIRS


def test_bars_in_an_aligned_source_are_words(save):
    source, target = save("a.txt", "a ||| b\n"), save("b.txt", "c\n")
    assert read(source, target_file=target) == [("a ||| b", "c")]


def test_aligned_targets_are_text_whatever_they_look_like(save):
    target = save("b.txt", '{"intent": "stop"}\n')
    assert read(save("a.txt", "halt\n"), target_file=target) == [("halt", '{"intent": "stop"}')]


@pytest.mark.parametrize(
    ("sources", "targets", "message"),
    [
        ("a\nb\nc\n", "A\nB\n", r"a\.txt:3: .*has 3 lines and .*b\.txt has 2"),
        ("a\nb\nc\n", "A\n\nC\n", r"b\.txt:2: the target is empty"),
        (TSV, "A\nB\n", "has 2 columns"),
    ],
)
def test_files_that_do_not_align_are_refused(save, sources, targets, message):
    with pytest.raises(InputError, match=message):
        read_pairs(save("a.txt", sources), target_file=save("b.txt", targets))


SENTENCES = st.text("ab é,;|\"'\\#{", min_size=1).map(lambda s: " ".join(s.split())).filter(bool)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.tuples(SENTENCES, SENTENCES), min_size=1, max_size=5), st.sampled_from(",;|"))
def test_what_the_csv_module_writes_is_read_back(tmp_path_factory, pairs, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("source", "target"), *pairs])
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes(text.getvalue().encode())
    assert read(path) == pairs


@pytest.mark.skipif(not SHARED.is_dir(), reason="needs the public data sets in ../shared/data")
@pytest.mark.parametrize(
    "name", ["cogs/dev.tsv", "styleptb/AEM/train.tsv", "styleptb/ATP/test.tsv"]
)
def test_public_files_read_as_a_plain_split_does(name):
    lines = (SHARED / name).read_text(encoding="utf-8").splitlines()
    pairs = read_pairs(SHARED / name, other_columns=None)
    assert [[p.source, p.target, *p.columns.values()] for p in pairs] == [
        [" ".join(cell.split()) for cell in line.split("\t")] for line in lines
    ]
