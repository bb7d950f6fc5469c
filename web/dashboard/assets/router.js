// @ts-check
// The address bar: #/PAGE?QUERY is a page, and #/call/ID is a call in front of the last page.

let pageHash = "";

/** Returns the call that the address names, and its page unless that is already shown. */
export function readAddress() {
  const callID = /^#\/call\/([\w-]+)$/.exec(location.hash)?.[1];
  const hash = callID ? pageHash || "#/calls" : location.hash || "#/overview";
  if (hash === pageHash) return { callID };
  pageHash = hash;
  const [name, search] = hash.slice(2).split("?");
  return { callID, page: { name, query: Object.fromEntries(new URLSearchParams(search)) } };
}

/** Writes the page's filters to the address, without showing it anew. @param {Query} query */
export function remember(query) {
  const search = String(new URLSearchParams(Object.entries(query).filter(([, value]) => value)));
  pageHash = pageHash.split("?")[0] + (search && `?${search}`);
  if (!location.hash.startsWith("#/call/")) backToPage();
}

export const backToPage = () => history.replaceState(null, "", pageHash);

export function forgetPage() {
  pageHash = "";
}
