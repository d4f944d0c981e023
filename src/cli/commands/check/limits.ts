export const MAX_APPS = 10_000;
/** A root, its children, theirs, and so on. */
export const MAX_GENERATIONS = 16;
/** The files and folders that are searched for Apps. */
export const MAX_ENTRIES = 500_000;
export const MAX_MINUTES = 30;
export const APPS_AT_ONCE = 8;
