// Takes Prometheus's answers through a panel's transformations and overrides, with Grafana's own code.
import * as grafana from "@grafana/data";

interface Panel {
  targets: { refId: string; format?: string }[];
  transformations?: grafana.DataTransformerConfig[];
  fieldConfig: grafana.FieldConfigSource;
}

type Answer = [labels: Record<string, string>, value: number][];

interface Column {
  query: string | undefined;
  name: string;
  texts: string[];
  links: string[];
}

const moment = 1_800_000_000_000;

// For a table, Prometheus's data source makes one frame of an answer, with a column for each label. An empty answer
// then has only the time and the value.
function framesOf(panel: Panel, answers: Record<string, Answer>): grafana.DataFrame[] {
  const { time, string, number } = grafana.FieldType;
  return panel.targets.flatMap(({ refId, format }) => {
    const answer = answers[refId] ?? [];
    const frame = (rows: Answer, labels: string[], name: string): grafana.DataFrame =>
      grafana.createDataFrame({
        refId,
        fields: [
          { name: "Time", type: time, values: rows.map(() => moment) },
          ...labels.map((label) => ({ name: label, type: string, values: rows.map(([all]) => all[label]) })),
          { name, type: number, values: rows.map(([, value]) => value) },
        ],
      });
    if (format !== "table") return answer.map((row) => frame([row], [], "Value"));
    return [frame(answer, Object.keys(answer[0]?.[0] ?? {}).sort(), `Value #${refId}`)];
  });
}

// This is all that it needs of a browser.
Object.defineProperties(globalThis, { window: { value: globalThis }, navigator: { value: { languages: ["en"] } } });

// Grafana's application fills these registries as it starts, and its packages leave them empty.
grafana.standardTransformersRegistry.setInit(() =>
  [grafana.standardTransformers.mergeTransformer, grafana.standardTransformers.organizeFieldsTransformer].map(
    (transformer) => ({
      id: transformer.id,
      name: transformer.name,
      transformation: () => Promise.resolve(transformer as grafana.DataTransformerInfo),
      editor: () => null,
      imageDark: "",
      imageLight: "",
    }),
  ),
);

function propertiesOf({ defaults, overrides }: grafana.FieldConfigSource): grafana.FieldConfigOptionsRegistry {
  const ids = new Set([
    ...Object.keys(defaults).filter((id) => id !== "custom"),
    ...overrides.flatMap(({ properties }) => properties.map(({ id }) => id)),
  ]);
  return new grafana.FieldConfigOptionsRegistry(() =>
    [...ids].map((id) => ({
      id,
      name: id,
      path: id.replace(/^custom\./, ""),
      isCustom: id.startsWith("custom."),
      process: grafana.identityOverrideProcessor,
      shouldApply: (field: grafana.Field) => field.type !== grafana.FieldType.time,
      editor: () => null,
      override: () => null,
    })),
  );
}

function withCell(text: string, variables?: grafana.ScopedVars): string {
  const cell = variables?.__dataContext?.value;
  return text.replace("${__value.raw}", String(cell?.field?.values[cell.rowIndex ?? 0]));
}

function columnOf(frame: grafana.DataFrame, field: grafana.Field): Column {
  const display = field.display ?? grafana.getDisplayProcessor();
  return {
    query: frame.refId,
    name: grafana.getFieldDisplayName(field, frame),
    texts: field.values.map((value) => grafana.formattedValueToString(display(value))),
    links: field.values
      .flatMap((_, valueRowIndex) => field.getLinks?.({ valueRowIndex }) ?? [])
      .map(({ href }) => href),
  };
}

// Grafana takes a unit that it does not know for a suffix.
function checkUnit({ config }: grafana.Field): void {
  if (config.unit !== undefined && !(config.unit in grafana.getValueFormatterIndex()))
    throw new Error(`Grafana has no unit ${config.unit}`);
}

export async function show(panel: Panel, answers: Record<string, Answer>): Promise<Column[]> {
  const data = await new Promise<grafana.DataFrame[]>((next, error) =>
    grafana.transformDataFrame(panel.transformations ?? [], framesOf(panel, answers)).subscribe({ next, error }),
  );
  const frames = grafana.applyFieldOverrides({
    data,
    fieldConfig: panel.fieldConfig,
    fieldConfigRegistry: propertiesOf(panel.fieldConfig),
    replaceVariables: withCell,
    theme: grafana.createTheme(),
  });
  frames.flatMap(({ fields }) => fields).forEach(checkUnit);
  return frames.flatMap((frame) => frame.fields.map((field) => columnOf(frame, field)));
}
