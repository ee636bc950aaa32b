// What both of OpenCode's interfaces draw.

export const PLACEHOLDER = /^Ask anything(…|\.\.\.)/;
/** The progress bar stays when a retry's message has pushed the hint out. */
export const BUSY_FOOTER = /[⬝■]{4}|\besc (again to )?interrupt|\[retrying\b/;
/** At some widths a permission's buttons push the hints off the edge. */
export const DIALOG_HINT = /\bAllow once {2}|⇆ |\benter (confirm|submit|select|toggle)\b|\besc (dismiss|cancel)\b/;
/** A menu is drawn over everything else, with this at the right of its title. */
export const MENU_TITLE = /\S {3,}esc( {2}|$)/;
