#!/usr/bin/env node
import { runProgram } from "./exit.js";
import { ignoreClosedPipes } from "./output.js";
import { createProgram } from "./program.js";

ignoreClosedPipes();
process.exitCode = await runProgram(createProgram(), process.argv);
