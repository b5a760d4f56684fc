"""The languages that Snowball stems, and their commonest words."""

import threading
from collections.abc import Collection, Iterable

import Stemmer

DEFAULT = "en"
# By ISO 639-1 code, which PyStemmer takes too. Text in other scripts passes through English as is.
STEMMED = frozenset(
    """ar ca cs da de el en eo es et eu fa fi fr ga hi hu hy id it lt ne nl no pl pt ro ru sr st sv
    ta tr yi""".split()  # noqa: SIM905
)
_ALIASES = {"nb": "no", "nn": "no"}

_STOP_WORDS = {
    "en": """a about am an and any are as at be been being but by can could d did didn do does
        doesn don for from had has have how i if in into is isn it its ll m may me might my no not
        of on or our please re s shall should so some such t than that the their them then there
        these they this those to us ve want was way we were what when where whether which who why
        will with would you your""",
    "de": """aber als am an auch auf aus bei bin das dass dem den der des die ein eine einem einen
        einer es für ich im in ist kann man mein meine mit nicht oder sich sie sind und von warum
        was welche wenn werden wie wir wird wo zu zum zur""",
    "es": """a al como con cómo cuál de del el en es esta este la las lo los mi no o para por puedo
        que qué se su un una y""",
    "fr": """à au aux avec ce ces comment d dans de des du en est et il j je l la le les mon ne ou
        par pas peut pour pourquoi qu que quel quelle qui se sont sur un une vous""",
    "it": """a al che come con da del della di e è gli i il in l la le lo non o per posso si sono
        su un una""",
    "nl": "aan als dat de die een en het hoe ik in is kan met niet of om op te van voor wat zijn",
    "pt": "a ao as com como da de do dos e é em eu na no não o os ou para por posso que se um uma",
    "ru": "а в для если и из или к как ли можно на не о от по при с что это я",
    "sv": "att av de den det en ett för har hur i inte jag kan med och om på som till vad är",
}
STOP_WORDS = {code: frozenset(words.split()) for code, words in _STOP_WORDS.items()}
_threads = threading.local()


def language_of(tag: object, text: str) -> str:
    """The one that a tag such as "de-AT" names. Without a tag, the text's first words decide."""
    if isinstance(tag, str) and tag.strip():
        code = tag.strip().lower().replace("_", "-").partition("-")[0]
        code = _ALIASES.get(code, code)
        return code if code in STEMMED else DEFAULT
    words = set(text[:1000].lower().split())
    code = _likeliest(words, STOP_WORDS)
    return code if len(words & STOP_WORDS[code]) >= 4 else DEFAULT


def stems_of(words: list[str], language: str) -> list[str]:
    stemmers = vars(_threads)  # A stemmer must not be shared by threads.
    if language not in stemmers:
        stemmers[language] = Stemmer.Stemmer(language, 0)
    stems: list[str] = stemmers[language].stemWords(words)
    return stems


def stop_words_among(words: Collection[str], languages: Iterable[str]) -> set[str]:
    """Those of the one language that has most, as German's "die" is no stop word in English."""
    return set(words) & STOP_WORDS[_likeliest(set(words), languages)]


def _likeliest(words: set[str], languages: Iterable[str]) -> str:
    known = [DEFAULT, *(code for code in languages if code in STOP_WORDS)]
    return max(known, key=lambda code: len(words & STOP_WORDS[code]))
