// Things to say to the bundled example graphs.

import { go } from "../lib/route.js";
import { startRun } from "./request.js";

const SUGGESTIONS = new Map([
  ["assistant", ["Email bo@example.com saying the launch is on Friday", "What is 6 * 7?"]],
  ["support", ["I want to return my monitor, the screen is cracked", "Where are my shoes?"]],
  ["cancellation", ["Please cancel. I am C-1005, edsger@example.com"]],
  ["answer", ["How long is the warranty on electronics?"]],
  ["report", ["Write a report on microservices"]],
  ["supervisor", ["The costs of remote work"]],
  ["debate", ["Should we adopt remote work?"]],
  ["planner", ["Calculate 12 * 7, then multiply that by 2"]],
  ["chat", ["My name is Ada and I live in Oslo"]],
]);

/** A project of one's own may well have a graph called `assistant`, but hardly all of these. */
export function servesExamples(assistants) {
  return [...SUGGESTIONS.keys()].every((id) => assistants.some((each) => each.graph_id === id));
}

export const suggestionsFor = (graphId, assistants) => (servesExamples(assistants) && SUGGESTIONS.get(graphId)) || [];

export async function tryAnApproval() {
  const messages = [{ role: "user", content: SUGGESTIONS.get("assistant")[0] }];
  go(["playground", "assistant", await startRun({ assistant_id: "assistant", input: { messages } })]);
}
