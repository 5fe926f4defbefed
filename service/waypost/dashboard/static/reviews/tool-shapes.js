// The three payloads that ask for a tool call's approval, brought to one form.
//
// Each reader gives `{calls, resume}`, or nothing if the payload is not its own. A call is `{name, args,
// description, allowed, argsSchema}`. `resume` turns one decision per call, `{type, args, message}`, into the answer.

import { propertiesOf, resolve } from "../forms/schema.js";
import { isObject } from "../lib/json.js";

const DECISIONS = ["approve", "edit", "reject", "respond"];
const INBOX_NAMES = { approve: "accept", edit: "edit", reject: "ignore", respond: "respond" };

export function toolRequest({ value, response_schema: schema }) {
  return batched(value) ?? perCall(value, schema) ?? humanInterrupt(value);
}

const allAre = (list, test) => Array.isArray(list) && list.length > 0 && list.every(test);
const isCall = (call) => typeof call?.name === "string";

function middlewareDecision(call, { type, args, message }) {
  if (type === "edit") return { type, edited_action: { name: call.name, args } };
  return message ? { type, message } : { type };
}

function batched(value) {
  if (!allAre(value?.action_requests, isCall)) return;
  const configs = Array.isArray(value.review_configs) ? value.review_configs : [];
  const calls = value.action_requests.map((request) => {
    const config = configs.find((each) => each?.action_name === request.name);
    const allowed = DECISIONS.filter((type) => config?.allowed_decisions?.includes?.(type) ?? true);
    return {
      ...request,
      args: request.args ?? request.arguments,
      allowed,
      argsSchema: config?.args_schema,
      root: config?.args_schema,
    };
  });
  return {
    calls,
    resume: (decisions) => ({ decisions: calls.map((call, index) => middlewareDecision(call, decisions[index])) }),
  };
}

function perCall(value, root) {
  if (value?.type !== "tool_approval" || !isCall(value)) return;
  const member = (schema, name) => propertiesOf(schema ?? {}, root).find(({ key }) => key === name)?.schema;
  const whole = resolve(root, root);
  const options = (whole.anyOf ?? [whole]).map((option) => resolve(option, root));
  const optionFor = (type) => options.find((option) => member(option, "type")?.const === type);
  const offered = DECISIONS.filter(optionFor);
  const argsSchema = member(member(optionFor("edit"), "edited_action"), "args");
  const call = { ...value, allowed: offered.length ? offered : DECISIONS, argsSchema, root };
  return { calls: [call], resume: ([decision]) => middlewareDecision(call, decision) };
}

function humanInterrupt(value) {
  const requests = Array.isArray(value) ? value : [value];
  if (!allAre(requests, (each) => typeof each?.action_request?.action === "string" && isObject(each.config))) return;
  const calls = requests.map(({ action_request: { action, args }, config, description }) => ({
    name: action,
    args,
    description,
    allowed: DECISIONS.filter((type) => config[`allow_${INBOX_NAMES[type]}`]),
    rejectsSilently: true,
  }));
  const response = ({ type, args, message }, index) =>
    ({
      approve: { type: "accept", args: null },
      edit: { type: "edit", args: { action: calls[index].name, args } },
      reject: { type: "ignore", args: null },
      respond: { type: "response", args: message },
    })[type];
  return { calls, resume: (decisions) => decisions.map(response) };
}

/** The other way: the decisions in a stored answer of any of the three shapes. */
export function decisionsIn(resume) {
  const types = { accept: "approve", ignore: "reject", response: "respond" };
  return [resume?.decisions ?? resume].flat().map((each) => ({
    type: types[each?.type] ?? each?.type,
    args: each?.edited_action?.args ?? each?.args?.args,
    message: each?.message ?? (typeof each?.args === "string" ? each.args : undefined),
  }));
}
