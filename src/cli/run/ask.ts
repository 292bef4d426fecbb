import { createInterface } from "node:readline";
import type { Answers, Question } from "../../operations/init/questions.js";
import { printable } from "../../units/printable.js";
import { UsageError } from "../exit.js";

/** Takes each answer from its flag, else from what was found, else from whoever is at the terminal. */
export async function answer(questions: readonly Question[], flags: Answers): Promise<Answers> {
  const answers: Answers = {};
  for (const question of questions) {
    const stated = flags[question.topic]?.trim();
    const objection = stated === undefined ? undefined : question.objectionTo(stated);
    if (objection) throw new UsageError(`error: ${flagOf(question)}: ${objection}`);
    answers[question.topic] = stated ?? question.found;
  }
  const open = questions.filter(({ topic }) => answers[topic] === undefined);
  return { ...answers, ...(process.stdin.isTTY ? await askAll(open) : suggestionsFor(open)) };
}

async function askAll(questions: readonly Question[]): Promise<Answers> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  // Unlike `question`, this keeps lines that were typed ahead.
  const lines = terminal[Symbol.asyncIterator]();
  async function ask(question: Question): Promise<string> {
    const { text, suggested } = question;
    terminal.setPrompt(`${printable(text)} ${suggested ? `[${suggested}] ` : ""}`);
    terminal.prompt();
    const line = await lines.next();
    if (line.done) throw new Error("\nThere was no answer, so nothing was written.");
    const typed = line.value.trim() || (suggested ?? "");
    const objection = question.objectionTo(typed);
    if (!objection) return typed;
    process.stderr.write(`${objection}\n`);
    return ask(question);
  }
  try {
    const answers: Answers = {};
    for (const question of questions) answers[question.topic] = await ask(question);
    return answers;
  } finally {
    terminal.close();
  }
}

function suggestionsFor(questions: readonly Question[]): Answers {
  const lacking = questions.filter(({ suggested }) => suggested === undefined);
  if (lacking.length > 0) {
    const lines = lacking.map((question) => `  ${flagOf(question)}: ${printable(question.text)}`);
    throw new UsageError(
      ["error: there is no terminal to ask on, so answer with flags:", ...lines].join("\n"),
    );
  }
  return Object.fromEntries(questions.map(({ topic, suggested }) => [topic, suggested]));
}

function flagOf({ topic }: Question): string {
  return `--${topic.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
}
