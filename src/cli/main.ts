#!/usr/bin/env node
import { runProgram } from "./exit.js";
import { ignoreLostOutput } from "./output.js";
import { createProgram } from "./program.js";

ignoreLostOutput();
process.exitCode = await runProgram(createProgram(), process.argv);
