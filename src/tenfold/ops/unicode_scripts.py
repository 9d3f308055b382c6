"""The script of a code point: RE2's Unicode tables decide it, and ICU's numbers name it."""

from functools import cache, lru_cache
from typing import Any

import numpy as np

from tenfold.core.registry import host_op
from tenfold.ops._strings import compiled_pattern, each_point

_INVALID, _UNKNOWN = -1, 103
_BEYOND = 0x110000  # stands for all that is no code point

# In the order of ICU's UScriptCode. A dash is a code that no character has.
_SCRIPTS = """
Common Inherited Arabic Armenian Bengali Bopomofo Cherokee Coptic Cyrillic Deseret Devanagari
Ethiopic Georgian Gothic Greek Gujarati Gurmukhi Han Hangul Hebrew Hiragana Kannada Katakana Khmer
Lao Latin Malayalam Mongolian Myanmar Ogham Old_Italic Oriya Runic Sinhala Syriac Tamil Telugu
Thaana Thai Tibetan Canadian_Aboriginal Yi Tagalog Hanunoo Buhid Tagbanwa Braille Cypriot Limbu
Linear_B Osmanya Shavian Tai_Le Ugaritic - Buginese Glagolitic Kharoshthi Syloti_Nagri New_Tai_Lue
Tifinagh Old_Persian Balinese Batak - Brahmi Cham - - - - Egyptian_Hieroglyphs - - - Pahawh_Hmong
Old_Hungarian - Javanese Kayah_Li - - Lepcha Linear_A Mandaic - Meroitic_Hieroglyphs Nko
Old_Turkic Old_Permic Phags_Pa Phoenician Miao - - - - - - Vai - Cuneiform - - Carian - Tai_Tham
Lycian Lydian Ol_Chiki Rejang Saurashtra SignWriting Sundanese - Meetei_Mayek Imperial_Aramaic
Avestan Chakma - Kaithi Manichaean Inscriptional_Pahlavi Psalter_Pahlavi - Inscriptional_Parthian
Samaritan Tai_Viet - - Bamum Lisu - Old_South_Arabian Bassa_Vah Duployan Elbasan Grantha - -
Mende_Kikakui Meroitic_Cursive Old_North_Arabian Nabataean Palmyrene Khudawadi Warang_Citi - - Mro
Nushu Sharada Sora_Sompeng Takri Tangut - Anatolian_Hieroglyphs Khojki Tirhuta Caucasian_Albanian
Mahajani Ahom Hatran Modi Multani Pau_Cin_Hau Siddham Adlam Bhaiksuki Marchen Newa Osage - - -
Masaram_Gondi Soyombo Zanabazar_Square Dogra Gunjala_Gondi Makasar Medefaidrin Hanifi_Rohingya
Sogdian Old_Sogdian Elymaic Nyiakeng_Puachue_Hmong Nandinagari Wancho Chorasmian Dives_Akuru
Khitan_Small_Script Yezidi Cypro_Minoan Old_Uyghur Tangsa Toto Vithkuqi Kawi Nag_Mundari
"""


@cache
def _pattern() -> Any:
    """Group `n + 1` matches the characters of script `n`."""
    classes = [r"[^\s\S]" if name == "-" else rf"\p{{{name}}}" for name in _SCRIPTS.split()]
    return compiled_pattern("|".join(f"({item})" for item in classes).encode())


@lru_cache(2**16)
def _script(point: int) -> int:
    if point == _BEYOND:
        return _INVALID
    match = _pattern().fullmatch(chr(point).encode(errors="ignore"))
    return _UNKNOWN if match is None else match.lastindex - 1


@host_op("UnicodeScript", "input: int32 -> output: int32")
def script(points: np.ndarray) -> np.ndarray:
    return each_point(_script, np.minimum(points.view(np.uint32), _BEYOND))
