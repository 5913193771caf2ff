"""The order in which xdist hands out test files.

By itself it starts with those that have the most tests. The end-to-end files, which have few and slow ones, then
come last, and a core idles while they wait.
"""

from xdist.scheduler import LoadFileScheduling

_STACKS = "stacks"
_WITH_STACKS = ("tests/end_to_end/", "tests/contract/test_worker.py", "tests/promises/test_upgrade.py")
_FROM_NOTHING = "tests/end_to_end/test_demo.py"
_SLOW_FIRST = (_STACKS, _FROM_NOTHING, "tests/agent/database/", "tests/agent/", "tests/benchmarks/", "tests/bot/", "")


class SlowFirst(LoadFileScheduling):
    def _split_scope(self, nodeid):
        """One worker takes all that start a stack, so that they share one fork server."""
        file = super()._split_scope(nodeid)
        has_stack = file.startswith(_WITH_STACKS) and file != _FROM_NOTHING
        return _STACKS if has_stack else file

    def _assign_work_unit(self, node):
        first = min(self.workqueue, key=lambda scope: [*map(scope.startswith, _SLOW_FIRST)].index(True))
        self.workqueue.move_to_end(first, last=False)
        super()._assign_work_unit(node)
