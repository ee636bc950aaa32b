import { afterEach } from "bun:test";
import { cleanUp } from "./scratch.ts";

afterEach(cleanUp);
