// For paths that we made ourselves. They have nothing to normalise, and these run for every file of a long history.

export function nameOf(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

export function folderOf(path: string): string {
  return path.slice(0, path.lastIndexOf("/"));
}
