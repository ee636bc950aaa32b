/** Long enough to push a dialog's last rows off a small screen. */
export const longCommand = (start = "touch") => `${start} ${"a-long-file-name ".repeat(20)}`.slice(0, 320);

export const QUESTION = {
  header: "Database",
  question: "Which database shall I drop?",
  options: [
    { label: "Staging", description: "The copy" },
    { label: "Live", description: "The real one" },
  ],
};

export const PLAN = "Drop the staging database.";
