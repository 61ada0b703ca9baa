"""Which tests run on Windows. The rest are skipped, and some could not even be imported there."""

from pathlib import Path

import pytest

TESTS = Path(__file__).parent
PORTABLE = (
    "actors/",
    "providers/test_conformance.py",
    "providers/test_dialects.py",
    "providers/test_errors.py",
    "shipping/",
    "templates/test_language.py",
    "tools/test_edit.py",
    "tools/test_read.py",
)
# Among those, by why they cannot.
POSIX_ONLY = {
    "needs named pipes": ("test_only_regular_files_are_opened", "test_what_is_not_a_file_is_not_replaced"),
    "needs symbolic links or file modes": (
        "test_links_and_modes_are_kept",
        "test_write_does_not_make_a_file_of_a_folder_s_name_or_of_a_looping_link",
    ),
    "its own files must keep their line ends": (
        "test_following_the_hints_reads_every_character_once",
        "test_git_turns_the_old_text_into_the_new_with_our_diff",
    ),
}


class _PosixModule(pytest.Module):
    def collect(self):
        pytest.skip("written for POSIX: its scripts, signals, terminals or file modes")


def pytest_pycollect_makemodule(module_path, parent):
    if module_path.relative_to(TESTS).as_posix().startswith(PORTABLE):
        return None
    return _PosixModule.from_parent(parent, path=module_path)


def pytest_collection_modifyitems(items):
    reasons = {name: reason for reason, names in POSIX_ONLY.items() for name in names}
    for item in items:
        if reason := reasons.get(item.originalname):
            item.add_marker(pytest.mark.skip(reason=reason))
