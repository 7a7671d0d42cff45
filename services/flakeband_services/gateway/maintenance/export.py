"""A project's attempts as history lines."""

import gzip
from collections.abc import Iterator
from functools import partial
from itertools import islice
from tempfile import TemporaryFile
from typing import IO

import msgspec

from flakeband.errors import UnavailableError
from flakeband.events import Result
from flakeband_services.gateway.scope import Scope

# History keeps `suite` and `cut_short` with the job, and not with each attempt.
_DERIVED = ("started_at", "suite", "cut_short")
_COLUMNS = ", ".join(name for name in Result.__struct_fields__ if name not in _DERIVED)
_LINES = f"""
SELECT {_COLUMNS}, formatDateTime(time, '%FT%T.%fZ') AS started_at,
    nullIf(arrayFirst(name -> startsWith(test_id, name || '::'), job_suites), '') AS suite,
    toBool(ifNull(incomplete, 0)) AS cut_short
FROM attempts FINAL
JOIN (
    SELECT job_id, began, job_suites, incomplete FROM (
        SELECT job_id, min(started_at) AS began FROM attempts WHERE project = {{project:String}}
        GROUP BY job_id HAVING began >= {{since:Int64}}
    ) AS starts LEFT JOIN (
        SELECT job_id, groupUniqArray(JSONExtractString(body, 'suite')) AS job_suites,
            max(JSONExtractRaw(body, 'complete') = 'false') AS incomplete
        FROM jobs WHERE project = {{project:String}} GROUP BY job_id
    ) AS published USING job_id
) AS each_job USING job_id
WHERE project = {{project:String}}
ORDER BY began, job_id, time, test_id, env_id, attempt
SETTINGS max_bytes_before_external_sort = 500000000
"""
_decode = msgspec.json.Decoder(Result).decode_lines
_encode = msgspec.json.Encoder().encode_lines


def history_lines(scope: Scope, since: int) -> Iterator[bytes]:
    """Gzipped. They go to a file first, so that a slow reader holds no connection to history."""
    held = TemporaryFile()  # noqa: SIM115
    try:
        with (
            scope.platform.warehouse.stream(_LINES, project=scope.project, since=since) as rows,
            gzip.open(held, "wb", compresslevel=3) as packed,
        ):
            while page := b"".join(islice(rows, 2_000)):
                packed.write(_encode(_decode(page)))
    except OSError as error:
        raise UnavailableError(f"the export broke off: {error}") from error
    return _chunks(held)


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(partial(file.read, 2**20), b"")
