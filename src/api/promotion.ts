// How far an App with `promotion.from` is, as its status and its record hold it.
import { z } from 'zod';

export const promotionStatus = z.object({
  message: z.string().describe('What the App waits for.'),
});

export const promotionRecord = z.object({});

export type PromotionStatus = z.output<typeof promotionStatus>;
export type PromotionRecord = z.output<typeof promotionRecord>;
