"""A folder's records, arranged as a short paper: conclusions, then works, then every verdict."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from ltrlib.experiments.pooling import POOLED
from ltrlib.experiments.significance import NO_GAIN, SMALL_GAIN, UNDECIDED

# The order of the works, with their headings. Any other work follows under its own name.
HEADINGS = {
    "CosineMART": "CosineMART: the cosine loss with trees",
    "AdaptRank": "AdaptRank: ranking with few labels",
    "RankCosine": "RankCosine: query-level losses",
    "TransRank": "TransRank: borrowing labelled queries",
    "LETOR baselines": "Our rankers beside the published ones",
}
NO_WORK = "Other results"
N_CONCLUSIONS = 4
N_FINDINGS = 6
N_OTHERS = 3
# The order in which a work's other verdicts get a mention beside its conclusion. Bad news comes first.
NOTABLE = ("contradicted", "missed", "mixed", "supported", "met", NO_GAIN, UNDECIDED)
# How a count of claims with each verdict is put: for one claim, and for several.
TALLIES = {
    "supported": ("is supported", "are supported"),
    "contradicted": ("is contradicted", "are contradicted"),
    NO_GAIN: (f"has a gain above {SMALL_GAIN} ruled out", f"have a gain above {SMALL_GAIN} ruled out"),
    UNDECIDED: ("needs more data", "need more data"),
    "mixed": ("depends on the data", "depend on the data"),
}
# The same, where the claims differ only in the rival that they name.
AGAINST = {
    "contradicted": "It is behind {}.",
    NO_GAIN: f"A gain above {SMALL_GAIN} is ruled out against {{}}.",
    UNDECIDED: "There is too little data to tell against {}.",
    "mixed": "Against {}, the verdict differs between the data sets.",
}

# A verdict as a record holds it, with the `label` of its folder.
Claim = dict[str, Any]


class Finding(NamedTuple):
    """What all the verdicts on one claim come to."""

    claim: str
    verdict: str
    evidence: str
    label: str
    shown_in: str


class Conclusion(NamedTuple):
    """The findings that one figure shows, and `others` of the same work that a reader should not miss."""

    heading: str
    sentence: str
    findings: list[Finding]
    n_others: int
    others: list[Finding]
    label: str
    shown_in: str


class Section(NamedTuple):
    """One folder of results."""

    label: str
    title: str
    findings: list[Finding]
    notebook: str | None


class Work(NamedTuple):
    name: str
    heading: str
    sections: list[Section]
    claims: list[Claim]


def works_of(records: dict[str, dict]) -> list[Work]:
    """Each work with its verdicts, and with the folders whose first verdict is about it."""
    claims = _grouped(_distinct_claims(records), lambda claim: claim["work"])
    labels = _grouped(records, lambda label: next((claim["work"] for claim in records[label]["claims"]), NO_WORK))
    others = [name for name in claims if name not in HEADINGS]
    names = [name for name in dict.fromkeys([*HEADINGS, *others, NO_WORK]) if name in claims or name in labels]
    return [
        Work(name, HEADINGS.get(name, name), [_section(label, records) for label in labels[name]], claims[name])
        for name in names
    ]


def conclusions_of(works: list[Work], records: dict[str, dict]) -> list[Conclusion]:
    """For each of the first works, the figure that the most verdicts rest on. What they say plays no part."""

    def weight(claims: list[Claim]) -> tuple[bool, bool, bool, int]:
        item = records[claims[0]["label"]]["items"].get(claims[0]["shown in"], {})
        fits = len({claim["claim"] for claim in claims}) <= N_FINDINGS
        return any(map(_is_real, claims)), "plot" in item, fits, len(claims)

    conclusions = []
    for work in [work for work in works if work.claims][:N_CONCLUSIONS]:
        by_item = _grouped(work.claims, lambda claim: (claim["label"], claim["shown in"]))
        label, name = max(by_item, key=lambda key: weight(by_item[key]))
        findings = _findings(by_item[label, name])
        sentence = f"{_against_rivals(findings) or _tally(findings)} The data: {_data_names(by_item[label, name])}."
        shown = findings[:N_FINDINGS]
        rest = _findings(list(filter(_is_real, work.claims)) or work.claims)
        rest = [finding for finding in rest if finding.claim not in {one.claim for one in shown}]
        others = [finding for verdict in NOTABLE for finding in rest if finding.verdict == verdict]
        conclusions.append(Conclusion(work.heading, sentence, shown, len(rest), others[:N_OTHERS], label, name))
    return conclusions


def _against_rivals(findings: list[Finding]) -> str:
    """Such as "A ranks better than B and C. It is behind D.", if all the claims are alike but for the rival."""
    matches = [re.fullmatch(r"(.+? (?:better than|beats)) (.+)", finding.claim) for finding in findings]
    stems = {match and match[1] for match in matches}
    if len(stems) > 1 or None in stems or any(one.verdict not in ("supported", *AGAINST) for one in findings):
        return ""
    [stem] = stems
    by_verdict = _grouped(findings, lambda finding: finding.verdict)
    rivals = {word: _listed([one.claim.removeprefix(f"{stem} ") for one in same]) for word, same in by_verdict.items()}
    opening = f"{stem} {rivals['supported']}." if "supported" in rivals else f"The claim: “{stem} its rivals”."
    return " ".join([opening, *(AGAINST[word].format(rivals[word]) for word in AGAINST if word in rivals)])


def _tally(findings: list[Finding]) -> str:
    """Such as "Of 3 claims, 1 is supported and 2 need more data"."""
    counts = Counter(finding.verdict for finding in findings)
    parts = [f"{n} {TALLIES.get(word, (f'is {word}', f'are {word}'))[n > 1]}" for word, n in counts.most_common()]
    if len(findings) == 1:
        return f"The claim {parts[0].removeprefix('1 ')}."
    return f"Of {len(findings)} claims, {_listed(parts)}."


def _data_names(claims: list[Claim]) -> str:
    pooled = [claim["data"].removeprefix(f"{POOLED}: ") + ", pooled" for claim in claims if _is_pooled(claim)]
    return pooled[0] if pooled else _listed(list(dict.fromkeys(claim["data"] for claim in claims)))


def _findings(claims: list[Claim]) -> list[Finding]:
    """For each claim, its pooled verdict if it has one, or else its verdict on each data set."""
    findings = []
    for text, group in _grouped(claims, lambda claim: claim["claim"]).items():
        by_verdict = _grouped((claim for claim in group if not _is_pooled(claim)), lambda claim: claim["verdict"])
        where = {verdict: _listed([claim["data"] for claim in same]) for verdict, same in by_verdict.items()}
        main = next(filter(_is_pooled, group), group[0])
        verdict = main["verdict"]
        if _is_pooled(main):
            exceptions = [word for word in ("supported", "contradicted") if word in where and word != verdict]
            evidence = "; ".join([f"Pooled {main['evidence']}", *(f"{word} on {where[word]}" for word in exceptions)])
        elif len(where) == 1:
            evidence = " · ".join(f"{claim['data']}: {claim['evidence']}" for claim in group)
        else:
            verdict = "mixed"
            evidence = " · ".join(f"{claim['data']}: {claim['verdict']}, {_effect(claim)}" for claim in group)
        findings.append(Finding(text, verdict, evidence, main["label"], main["shown in"]))
    return findings


def _section(label: str, records: dict[str, dict]) -> Section:
    record = records[label]
    # Version 0.1 and live notebooks record no title.
    title = record.get("title") or re.sub(r"^\d+_", "", record["notebook"]).replace("_", " ").capitalize()
    if sum(other["notebook"] == record["notebook"] for other in records.values()) > 1:
        title += f" ({label.removeprefix(record['notebook']).lstrip('-') or label})"
    findings = _findings([claim | {"label": label} for claim in record["claims"]])
    return Section(label, title, findings, next((name for name in record["files"] if name.endswith(".ipynb")), None))


def _distinct_claims(records: dict[str, dict]) -> list[Claim]:
    """Every verdict, in the order of the folders. Verdicts on the same claim and data say what sets them apart."""
    groups: dict[tuple, list[Claim]] = defaultdict(list)
    claims = []
    for label, record in records.items():
        for row in record["claims"]:
            group = groups[row["work"], row["claim"], row["data"]]
            # An experiment that does not use the notebook's data gives the same verdict for every data set.
            is_aside = row["data"] != record.get("subject")
            if not (is_aside and any(other["evidence"] == row["evidence"] for other in group)):
                group.append(row | {"label": label})
                claims.append(group[-1])
    for group in groups.values():
        if len(group) > 1:
            for claim, difference in zip(group, _differences(group, records), strict=True):
                claim["data"] += f" ({difference})"
    return claims


def _differences(claims: list[Claim], records: dict[str, dict]) -> list[str]:
    """For each verdict, the parameters that differ among them, or else its folder's label."""
    sets = [records[claim["label"]]["parameters"] | claim.get("parameters", {}) for claim in claims]
    differing = [name for name in sets[0] if any(one.get(name) != sets[0][name] for one in sets)]
    described = [", ".join(f"{name} = {one.get(name)}" for name in differing) for one in sets]
    return described if len(set(described)) == len(claims) else [claim["label"] for claim in claims]


def _effect(claim: Claim) -> str:
    """The evidence without its p value."""
    return re.split(", p [=<]", claim["evidence"])[0]


def _is_real(claim: Claim) -> bool:
    return not re.match(f"({POOLED}: )?(simulated|made-up)", claim["data"])


def _is_pooled(claim: Claim) -> bool:
    return claim["data"].startswith(f"{POOLED}: ")


def _grouped(items: Iterable, key: Callable[[Any], Any]) -> dict[Any, list]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def _listed(words: list[str]) -> str:
    if any("," in word for word in words):
        return "; ".join(words)
    return words[0] if len(words) == 1 else f"{', '.join(words[:-1])} and {words[-1]}"
