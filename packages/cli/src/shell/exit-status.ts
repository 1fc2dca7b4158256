export const EXIT_STATUS = { done: 0, planned: 0, failed: 1, malformed: 2, refused: 3, waiting: 4 } as const
