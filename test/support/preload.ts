import { afterEach, setDefaultTimeout } from "bun:test";
import { cleanUp } from "./scratch.ts";

setDefaultTimeout(120_000);
afterEach(cleanUp);
