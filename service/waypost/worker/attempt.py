"""What one attempt of a run does with its graph, and where that leaves the thread."""

from dataclasses import dataclass, field
from typing import Any

from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import RunControl
from langgraph.types import StateSnapshot, StateUpdate

from waypost.checkpoints.journal import Journal
from waypost.domain.encoding import encode
from waypost.domain.errors import Conflict
from waypost.domain.reviews import Question, check_passes_no_guard
from waypost.domain.runs import Assignment, RunSpec
from waypost.runtime.breakpoints import breakpoint_reached, has_breakpoints, pause_before_next
from waypost.runtime.calls import at_checkpoint, command, graph_input, run_config
from waypost.runtime.graphs import Graph
from waypost.runtime.review_terms import add_review_terms
from waypost.runtime.snapshots import checkpoint_view, read_snapshot
from waypost.runtime.streaming import NOTHING, Streamer
from waypost.worker.engine import Engine
from waypost.worker.observation import Observation


@dataclass(slots=True)
class Standing:
    """Where the thread stands."""

    values: Any
    values_json: bytes
    output_json: bytes  # the part of the values that the graph's output schema shows
    has_next: bool
    questions: list[Question] = field(default_factory=list)


class Attempt:
    def __init__(
        self,
        engine: Engine,
        assignment: Assignment,
        spec: RunSpec,
        journal: Journal,
        streamer: Streamer,
        observation: Observation,
    ) -> None:
        self.control = RunControl()
        self.edited_checkpoint: dict[str, Any] | None = None
        self._engine = engine
        self._assignment = assignment
        self._run = assignment.run
        self._spec = spec
        self._journal = journal
        self._streamer = streamer
        self._observation = observation
        self._config = run_config(assignment, spec)
        self._must_leave_a_question = False

    async def perform(self) -> Standing:
        access: Any = "threads.update" if self._spec.supersteps else "threads.create_run"
        async with self._engine.graphs.open(
            self._run.graph_id, self._config, access, self._spec.context
        ) as graph:
            input_applied = False
            if self._run.attempt > 1:
                head = await self._engine.saver.aget_tuple(self._config)
                input_applied = head is not None and head.metadata.get("run_id") == self._run.run_id
                if has_breakpoints(graph, self._spec) and (standing := await self._read(graph)).questions:
                    return standing  # an earlier attempt had reached a breakpoint, and going on would pass it
            if self._spec.supersteps:
                await self._edit(graph, self._spec.supersteps, input_applied)
            else:
                await self._execute(graph, input_applied)
            self._journal.release_command()
            return self._as_streamed(graph) or await self._read(graph)

    async def standing_after_mishap(self) -> Standing:
        async with self._engine.graphs.open(self._run.graph_id, self._config, "threads.read") as graph:
            return await self._read(graph)

    async def _execute(self, graph: Graph, input_applied: bool) -> None:
        spec, questions = self._spec, self._assignment.questions
        if spec.answers and not any(question.id in spec.answers for question in questions):
            raise Conflict("The question was withdrawn before its answer's turn came.")
        if spec.answers:
            unanswered = (each for each in questions if each.id not in spec.answers)
            check_passes_no_guard(self._engine.graphs.project.config.reviews, self._run.graph_id, unanswered)
        interrupt_ids = {question.id for question in questions if question.kind == "interrupt"}
        payload = graph_input(spec, interrupt_ids, input_applied=input_applied)
        if spec.update and not self._assignment.has_checkpoints and isinstance(graph, CompiledStateGraph):
            payload = [payload]  # on an empty thread, a bare command is applied both as such and as input
        config = self._config if input_applied else at_checkpoint(self._config, spec.checkpoint)
        self._journal.triggers = graph.trigger_to_nodes.keys()
        await self._streamer.stream(graph, payload, self._observation.traced(config), self.control)
        self._must_leave_a_question = not self._journal.reached_end and not self._journal.pauses.questions()

    async def _edit(self, graph: Graph, supersteps: list[list[dict[str, Any]]], applied: bool) -> None:
        """Nobody may answer what they saw before the edit, so a node that was asking asks again."""
        questions, base_config = (
            self._assignment.questions,
            at_checkpoint(self._config, self._spec.checkpoint),
        )
        asking = {question.nodes[0] for question in questions if question.kind == "interrupt"}
        if self._spec.checkpoint:
            asking |= {task.name for task in (await graph.aget_state(base_config)).tasks if task.interrupts}
        if applied:
            edited = (await read_snapshot(graph, self._config)).config
        else:
            edited = await graph.abulk_update_state(
                base_config, [list(map(_update, step)) for step in supersteps]
            )
        self.edited_checkpoint = checkpoint_view(edited)
        self._must_leave_a_question = bool(questions or asking)
        if asking and asking.intersection((await read_snapshot(graph, self._config)).next):
            await self._streamer.stream(graph, None, self._config, self.control, stop_after="*")

    def _as_streamed(self, graph: Graph) -> Standing | None:
        """Most runs have just streamed all there is to know."""
        streamer, questions = self._streamer, self._journal.pauses.questions()
        if (
            streamer.values is NOTHING
            or self._must_leave_a_question
            or self._spec.supersteps
            or graph.output_channels != graph.stream_channels
            or (questions and has_breakpoints(graph, self._spec))
        ):
            return None
        json = streamer.values_json or encode(streamer.values)
        return Standing(streamer.values, json, json, bool(questions), self._for_review(graph, questions))

    async def _read(self, graph: Graph) -> Standing:
        watchful = has_breakpoints(graph, self._spec)
        state = await read_snapshot(graph, self._config, subgraphs=watchful)
        questions = self._journal.pauses.questions()
        if watchful and (reached := await breakpoint_reached(graph, state, self._spec, self._run.run_id)):
            questions.append(reached)
        if self._must_leave_a_question and state.next and not questions:
            questions.append(pause_before_next(state))
        json = encode(state.values)
        output = json if graph.output_channels == graph.stream_channels else encode(_output(graph, state))
        return Standing(state.values, json, output, bool(state.next), self._for_review(graph, questions))

    def _for_review(self, graph: Graph, questions: list[Question]) -> list[Question]:
        for question in questions:
            question.run_id = self._run.run_id
        add_review_terms(questions, self._engine.graphs.project.config, self._run.graph_id, graph)
        return questions


def _update(update: dict[str, Any]) -> StateUpdate:
    given = update.get("command")
    values: Any = command(given.get("update"), given.get("goto")) if given else update["values"]
    return StateUpdate(values, update["as_node"])


def _output(graph: Graph, state: StateSnapshot) -> Any:
    keys, values = graph.output_channels, state.values
    if not isinstance(values, dict) or isinstance(graph.stream_channels, str):
        return values
    return values.get(keys) if isinstance(keys, str) else {key: values[key] for key in keys if key in values}
