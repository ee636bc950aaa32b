// The npm build of @std/toml ships no types.
declare module "deno-std/toml/parse.js" {
  export function parse(text: string): Record<string, unknown>;
}
