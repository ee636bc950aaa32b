/** For a field of JSON that is left out unless it holds. */
export const trueOrAbsent = (holds: boolean): true | undefined => holds || undefined;
