import { z } from 'zod';
import { definePure } from '../engine/node.js';
import { viewOf, viewSchema, VIEWS, type ViewName } from '../engine/views.js';

const viewName = z
  .string()
  .toLowerCase()
  .pipe(
    z.custom<ViewName>((value) => VIEWS.includes(value as ViewName), {
      params: { code: 'NIKA-BUILTIN-INSPECT-001' },
      error: ({ input }) => `There is no view ${JSON.stringify(input)}. The views are ${VIEWS.join(', ')}.`,
    }),
  )
  .meta({ enum: [...VIEWS], description: 'Which view of the run to give.' });

export const inspect = definePure({
  type: 'nika:inspect',
  description: 'Reports on the run that it is part of, as of this moment: its cost, its tasks, its graph or its load.',
  formLike: true,
  input: z.object({ view: viewName }),
  output: viewSchema,
  async run({ view }, { run }) {
    const hasLiveBatch = Object.values(run.record.tasks).some(({ status, batch }) => status === 'running' && batch);
    const live = hasLiveBatch ? await run.host.services.batchCounts(run.request.id) : {};
    return viewOf(view, run.workflow, run.record, live);
  },
});
