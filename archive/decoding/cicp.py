"""Colour spaces named by the code points of ITU-T H.273 (CICP), as HEIF, AVIF, JPEG XL and PNG name them."""

from typing import NamedTuple

BT709 = 1
LINEAR, SRGB, PQ, HLG = 8, 13, 16, 18
# Chromaticities of red, green, blue and white. The primaries of standard-definition video are left out: phones
# put those codes on pictures that are sRGB.
PRIMARIES = {
    BT709: ((0.64, 0.33), (0.3, 0.6), (0.15, 0.06), (0.3127, 0.329)),
    9: ((0.708, 0.292), (0.17, 0.797), (0.131, 0.046), (0.3127, 0.329)),  # BT.2020
    11: ((0.68, 0.32), (0.265, 0.69), (0.15, 0.06), (0.314, 0.351)),  # DCI-P3
    12: ((0.68, 0.32), (0.265, 0.69), (0.15, 0.06), (0.3127, 0.329)),  # Display P3
}
# Transfer functions that are a plain power. Those of SDR video count as sRGB's, as they do in browsers.
GAMMAS = {4: 2.2, 5: 2.8, LINEAR: 1.0, 17: 2.6}


class Cicp(NamedTuple):
    primaries: int
    transfer: int

    @property
    def is_hdr(self) -> bool:
        return self.transfer in (PQ, HLG)

    @property
    def is_srgb(self) -> bool:
        has_other_primaries = self.primaries in PRIMARIES and self.primaries != BT709
        return not (has_other_primaries or self.is_hdr or self.transfer in GAMMAS)


def cicp_to_apply(declared: Cicp | None, profile: bytes | None) -> Cicp | None:
    """None where the ICC profile, or else sRGB, describes the pixels. A profile wins, but cannot describe HDR."""
    if not profile:
        return declared if declared and not declared.is_srgb else None
    return next((cicp for cicp in (declared, _cicp_tag(profile)) if cicp and cicp.is_hdr), None)


def _cicp_tag(profile: bytes) -> Cicp | None:
    table_end = min(len(profile), 132 + 12 * int.from_bytes(profile[128:132]))
    for entry in range(132, table_end, 12):
        if profile[entry : entry + 4] == b"cicp":
            start = int.from_bytes(profile[entry + 4 : entry + 8])
            codes = profile[start + 8 : start + 10]
            return Cicp(*codes) if len(codes) == 2 else None
    return None
