"""A PACS inside the test's process, over real associations."""

from dicomnode.demo.pacs import EmbeddedPacs


class Pacs(EmbeddedPacs):
    """Set `status` to a function of the object to refuse some, and leave and enter it again for an outage."""

    def __init__(self, ae_title="PACS", port=0):
        super().__init__(ae_title, port)
        self.ae.maximum_associations = 100
        self.status = lambda dataset: 0

    def store(self, event):
        return self.status(event.dataset) or super().store(event)

    def wait_for(self, count, timeout=90):
        """All that has arrived, once it is at least `count` objects."""
        with self.arrival:
            if not self.arrival.wait_for(lambda: len(self.received) >= count, timeout):
                raise TimeoutError(f"{len(self.received)} of {count} objects arrived in {timeout} s")
            return list(self.received)
