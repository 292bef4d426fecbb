#!/usr/bin/env node
import { createProgram } from "./program.js";
import { runProgram } from "./exit.js";

process.exitCode = await runProgram(createProgram(), process.argv);
