# SPDX-License-Identifier: GPL-2.0
"""Usage: kunit_verdicts.py OUT RESULTS...

Have the kernel's parser judge each of KUnit's RESULTS. Its report goes to the standard
output, and a line "SUITE.CASE STATUS" for each case, and for SUITE.all, to the file OUT.
"""
import sys

import kunit_parser

with open(sys.argv[1], "w") as out:
    for path in sys.argv[2:]:
        with open(path, errors="backslashreplace") as results:
            run = kunit_parser.parse_run_tests(results)
        name = path.split("/")[-2]
        # An error in the output itself, such as a missing case, shows only in the counts.
        print(f"{name}.all", "ERROR" if run.counts.errors else run.status.name, file=out)
        for suite in run.subtests:
            for case in suite.subtests:
                print(f"{name}.{case.name}", case.status.name, file=out)
