"""Whatever is wrong with an archive or a manifest, it is read or refused with a reason."""

import gzip
import json
import os
import random
import shutil
import tarfile
from contextlib import suppress

from actors.failures import Failure
from tests.support.damage import ROUNDS, damaged_line
from tests.zotfile.conftest import EXAMPLES
from tests.zotfile.test_format import member, tar
from zot.zotfile.archive import unpack, zstd
from zot.zotfile.canonical import digest_of
from zot.zotfile.manifest import parse_manifest
from zot.zotfile.terms import declared, rows
from zot.zotfile.tree import scan

FIELDS = (0, 100, 124, 124, 156, 156, 257, 345, 512)  # name, mode, size, type, magic, prefix, and what follows
SCRAPS = (b"/", b"../", b"\0", b"\xff", b"\x80", b"7" * 11, b"-1", b"x", b"g", b"L", b"S", b"5", b"9 path=\n", b"a")


def damaged(data, dice):
    """With sound checksums, so that the damage gets past them."""
    data = bytearray(data)
    for _ in range(dice.randint(1, 3)):
        start, scrap = dice.randrange(0, len(data) - 1024, 512), dice.choice([*SCRAPS, dice.randbytes(2)])
        at = start + dice.choice(FIELDS) + dice.choice([0, 0, 1, dice.randrange(12)])
        data[at : at + len(scrap)] = scrap
        if data[start + 257 : start + 262] == b"ustar":
            data[start + 148 : start + 156] = b"%06o\0 " % tarfile.calc_chksums(data[start : start + 512])[0]
    return bytes(data)


def test_a_damaged_archive_stays_in_its_folder_and_is_what_its_digest_says(tmp_path):
    dice, opened = random.Random(ROUNDS), 0
    sound = tar(member("d", type=tarfile.DIRTYPE), member("d/é", b"1"), member("e" * 120, b"2" * 600))
    archive, root = tmp_path / "a.zot", tmp_path / "deep" / "root"
    for _ in range(150 * ROUNDS):
        packed = dice.choice([zstd.compress, gzip.compress])(damaged(sound, dice))
        at = dice.randrange(len(packed))
        archive.write_bytes(dice.choice([*[packed] * 8, packed[:at], packed[:at] + b"\xff" + packed[at + 1 :]]))
        root.mkdir(parents=True)
        try:
            tree = unpack(archive, root)
        except Failure:
            pass
        else:
            opened += 1
            assert digest_of(tree) == digest_of(scan(root))
        shutil.rmtree(root)
        assert sorted(os.listdir(tmp_path)) == ["a.zot", "deep"] and not os.listdir(root.parent)
    assert opened > 10


def test_a_damaged_manifest_can_put_no_control_character_on_the_screen():
    dice, read = random.Random(ROUNDS), 0
    sound = json.loads((EXAMPLES / "code-reviewer/manifest.json").read_text())
    sound["permissions"] |= {"net": {"allow": ["*"]}, "env": {"read": ["CI"]}}
    for _ in range(500 * ROUNDS):
        with suppress(Failure):
            assert all(map(str.isprintable, rows(declared(parse_manifest(damaged_line(sound, dice))))))
            read += 1
    assert read > 50
