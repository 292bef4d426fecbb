import { it } from "vitest";
import { HOUR } from "../../src/units/duration.js";
import { hasContenders, IN_STORIES } from "../support/comparison/contenders.js";
import { playStory, STORIES } from "../support/comparison/stories.js";

it.runIf(hasContenders).for(STORIES)("everyone settles in: $name", { timeout: HOUR }, (story) =>
  playStory(IN_STORIES.all, story),
);
