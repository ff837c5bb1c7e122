"""A label as it stands in mid-sentence. A capital is lowered only where the word is known not to be a name."""

import re

_WORDS = """
    abuse acid active adult age air albumin alcohol allergy anxiety any area arm arsenic asbestos aspirin asthma attack
    average back bare beef beer behavior behaviour birth birthweight bladder bland blood body bone bowel brain breast
    cancer carrier case cause cell center centre chest chicken child children class clinic clump coffee cohort colon
    colour condom contact control count country county cream current daily dairy date day death diabetes diaphragm diet
    disease distance district dose drink drinker drug dust egg employment ever exercise eye family fat father female
    fever fibre first fish follow food former fruit gallbladder gender gene genotype glucose grade group haemoglobin
    hair ham head health heart heavy height hemoglobin high hip home hormone hour house household illness in income
    index infant injury insulin intake iron job kidney last lead length level life linear liver log low lung male mass
    mean meat member milk month mother night number of on outcome pack pain past patient pattern person pesticide place
    plasma preterm prior prostate pulse race radon rate ratio recent red region rice risk salad salt school score
    season serum sex shift site size skin sleep smoke smoker smoking sodium source spermicide stage statin status
    stress stroke study sugar sun surgery tea term test time tobacco total travel tumor tumour type urban use user
    vaccine vegetable vitamin waist water week weekly weight wine work year
"""
_ORDINARY = frozenset(_WORDS.split())
_ENDING = re.compile(
    r".{2,}([st]ion|ment|ness|ity|[ae]ncy|ism|[oi][st]is|emia|ology|tomy|therapy|tive|sive|ous|[ao]ry"
    r"|ure|ing|ed|al|ic|ular|erol|ogen|ette|[ae]nce|ine|ide)"
)
_NAMES = """
    alpine antarctic arabic arctic atlantic baltic beijing calgary caroline celtic cushing ewing florence france
    hispanic hungary islamic catholic maine marine montreal nepal nordic pacific palestine philippine portugal reading
    senegal slavic ukraine wyoming
"""
_PROPER = frozenset(_NAMES.split())
_UNIT = re.compile(
    r"([mµμnpkcd]?(g|l|m|mol|Gy|Sv|Bq|IU|U)|mm ?Hg|k?cal|kJ|lb|oz|in|ft|h|min|y|yr|ppm|bpm|%|°[CF]|pack-year"
    r"|year|month|week|day|hour|minute|unit|drink|cigarette|cup|serving|point|inches)s?([²³]|\^?[23])?",
    re.IGNORECASE,
)


def split_unit(label: str) -> tuple[str, str]:
    """`Alcohol (g/day)` as `Alcohol` and `g/day`. A bracket that holds no unit stays in the label."""
    found = re.fullmatch(r"(.*\S) ?[(\[]([^()\[\]]+)[)\]]", label)
    if found and all(_UNIT.fullmatch(part.strip()) for part in re.split("/| per ", found[2])):
        return found[1], found[2]
    return label, ""


def _is_ordinary(word: str) -> bool:
    word = re.sub(r"['’]s$", "", word.lower())
    return word not in _PROPER and any(
        each in _ORDINARY or _ENDING.fullmatch(each) for each in (word, word.removesuffix("s"))
    )


def mid_sentence(label: str) -> str:
    """`Age at menarche` loses its capital; `BMI`, `Hodgkin lymphoma` and `Glasgow Coma Scale` keep theirs."""
    words = [word for word in re.finditer(r"[^\W_]+(?:['’]s)?", label) if word[0].istitle() or word[0][:-2].istitle()]
    words = [word for word in words if len(word[0]) > 1 and word[0][1].islower()]
    if not words or words[0].start() or not all(_is_ordinary(word[0]) for word in words):
        return label
    for word in words:
        label = f"{label[: word.start()]}{word[0][0].lower()}{label[word.start() + 1 :]}"
    return label
