"""Inside a worker: an image file in, result files out, each announced as soon as it is written."""

from collections.abc import Callable, Iterator
from io import BytesIO
from itertools import repeat

from pydicom import Dataset, config

from dicomnode.errors import RefusedError
from dicomnode.imaging import load_picture
from dicomnode.node.errors import UnavailableError
from dicomnode.node.ledger.records import ResultFile
from dicomnode.node.spool import MEGABYTE, Spool
from dicomnode.node.stopwatch import Stopwatch
from dicomnode.node.work.executor import Executor
from dicomnode.node.work.messages import Analysed, Done, Made, Message, Order, Refused, Task
from dicomnode.reports.objects import ResultObject, comparison_objects, result_objects

config.settings.buffered_read_size = MEGABYTE


def produce(task: Task, executor: Executor, spool: Spool, tell: Callable[[Message], None]) -> Done | Refused:
    watch = Stopwatch()
    try:
        picture = load_picture(task.image, mirrored=task.mirrored)
        watch.lap("decode")
        if task.prior:
            before = load_picture(task.prior, mirrored=task.mirrored)
            comparison = executor.compare(before, picture)
            sets = [comparison_objects(comparison, before, picture, order.options) for order in task.orders]
        else:
            findings = executor.analyse(picture, task.rivals)
            sets = [result_objects(findings, picture, order.options, _predecessors(order)) for order in task.orders]
    except RefusedError as error:
        return Refused(str(error))
    watch.lap("compare" if task.prior else "analyse")
    tell(Analysed())
    for order, made in _in_turn(task.orders, sets):
        kind = f"comparison-{made.kind}" if task.prior else made.kind
        tell(Made(_write(made.dataset, kind, spool), order.destinations))
        watch.lap(kind)
    return Done(watch.seconds)


def _in_turn(orders: tuple[Order, ...], sets: list[Iterator[ResultObject]]) -> Iterator[tuple[Order, ResultObject]]:
    """One object of each set in turn, so that every destination has its SEG before any has an overlay."""
    labelled = [zip(repeat(order), objects) for order, objects in zip(orders, sets, strict=True)]
    while labelled:
        objects = labelled.pop(0)
        if following := next(objects, None):
            yield following
            labelled.append(objects)


def _predecessors(order: Order) -> list[Dataset]:
    references = [Dataset() for _ in order.predecessors]
    for reference, result in zip(references, order.predecessors, strict=True):
        reference.SOPClassUID, reference.SOPInstanceUID = result.sop_class_uid, result.sop_instance_uid
        reference.StudyInstanceUID, reference.SeriesInstanceUID = result.study_uid, result.series_uid
    return references


def _write(dataset: Dataset, kind: str, spool: Spool) -> ResultFile:
    path = spool.new_path()
    if "PixelData" in dataset:
        dataset.PixelData = BytesIO(dataset.PixelData)  # pydicom copies bytes whole before writing, but not a stream.
    try:
        dataset.save_as(path, enforce_file_format=True)
    except OSError as error:
        path.unlink(missing_ok=True)
        raise UnavailableError("Results cannot be written to node.data_dir. Check that its disk has room.") from error
    uids = (dataset.SOPClassUID, dataset.SOPInstanceUID, dataset.SeriesInstanceUID, dataset.StudyInstanceUID)
    return ResultFile(kind, *map(str, (*uids, dataset.file_meta.TransferSyntaxUID)), path.name)  # type: ignore[call-arg]
