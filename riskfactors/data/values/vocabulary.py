"""The words that levels are known by, in the languages that studies are commonly recorded in.

Commas part the phrases of a list. Letter case, accents and punctuation do not count. A word belongs here only if it
seldom means anything else as a whole label: "declined" may be a grade of change, but not "declined to answer".
"""

UNKNOWN = """
    unknown, unk, unkn, not known, don't know, do not know, doesn't know, does not know, didn't know, dk, dk na, dk ref,
    dk rf, not sure, unsure, don't remember, do not remember, can't remember, cannot remember, don't recall,
    can't say, cannot say, missing, system missing, sysmis, blank, left blank, refused, refusal, refuse, refuses,
    declined to answer, decline to answer, declined to state, decline to state, declined to say, declined to respond,
    patient declined, prefer not, prefers not, preferred not, would prefer not, rather not, would rather not,
    choose not, do not wish, don't wish, do not want to answer, don't want to answer,
    no answer, not answered, unanswered, did not answer, no response, non response, nonresponse, no reply, no data,
    no information, no info, no record, no result, not stated, unstated, not specified, unspecified, not reported,
    unreported, not recorded, unrecorded, not documented, not given, not provided, not disclosed, undisclosed,
    not available, unavailable, not applicable, inapplicable, does not apply, n/a, na, nan, <na>, n/k, not asked,
    skipped, not ascertained, not assessed, not collected, not measured, not tested, not done, not determined,
    undetermined, not evaluable,
    unbekannt, weiß nicht, weiß ich nicht, keine angabe, keine angaben, k.a., keine antwort, fehlend, fehlt,
    verweigert, nicht bekannt, nicht zutreffend, trifft nicht zu,
    inconnu, inconnue, ne sait pas, je ne sais pas, nsp, manquant, manquante, refus, sans réponse, non réponse,
    non renseigné, non renseignée, non précisé, sans objet,
    desconocido, desconocida, se desconoce, no sabe, no sé, no lo sé, ns/nc, ns/nr, no contesta, no responde,
    no consta, sin dato, sin datos, sin información, no aplica, se ignora, prefiero no responder,
    desconhecido, desconhecida, ignorado, ignorada, não sabe, não sei, não respondeu, não informado, não informada,
    sem informação, não se aplica, recusou,
    sconosciuto, sconosciuta, non so, non sa, non noto, non risponde, mancante, non disponibile,
    onbekend, weet niet, weet ik niet, geen antwoord, ontbreekt, n.v.t.,
    okänd, okänt, vet ej, vet inte, uppgift saknas, ukjent, vet ikke, ukendt, ved ikke, uoplyst,
    tuntematon, ei tietoa, en tiedä, en osaa sanoa,
    nieznany, nieznane, nie wiem, brak danych, brak odpowiedzi, odmowa, nie dotyczy, neznámo, nevím, neuvedeno,
    ismeretlen, nem tudja, necunoscut, nu știu, bilinmiyor, bilmiyorum, άγνωστο, δεν ξέρω,
    неизвестно, не знаю, нет данных, нет ответа, не указано, отказ, затрудняюсь ответить, невідомо,
    未知, 不详, 不詳, 不知道, 不清楚, 缺失, 拒绝回答, 拒答, 不适用,
    不明, わからない, 分からない, 無回答, 未回答, 欠損, 모름, 무응답,
    غير معروف, لا أعرف, לא ידוע, अज्ञात, पता नहीं, tidak tahu, tidak diketahui, không biết, không rõ, ไม่ทราบ
"""
BESIDE_UNKNOWN = """
    i, or, and, to, answer, say, state, respond, disclose, data, value, values, information, status, response, other,
    patient, participant, declined
"""
"""What may stand beside those phrases, as in "I prefer not to say". "Missing teeth" is a level like any other."""

YES_AND_NO = """
    yes/no, y/n, true/false, t/f, ever/never, present/absent, positive/negative, pos/neg, +/-,
    ja/nein, ja/nee, ja/nej, ja/nei, j/n, wahr/falsch, oui/non, vrai/faux, sí/no, verdadero/falso, sim/não, vero/falso,
    tak/nie, ano/ne, áno/nie, da/ne, da/nu, igen/nem, kyllä/ei, jah/ei, taip/ne, jā/nē, evet/hayır, ναι/όχι,
    да/нет, да/не, так/ні, 是/否, 有/无, 有/無, 有/没有, はい/いいえ, あり/なし, 有り/無し,
    예/아니오, 예/아니요, 네/아니요,
    نعم/لا, بله/خیر, כן/לא, हाँ/नहीं, ya/tidak, có/không, ใช่/ไม่ใช่, ndiyo/hapana,
    positiv/negativ, positif/négatif, positivo/negativo, positiva/negativa, positief/negatief, presente/ausente,
    presente/assente, 阳性/阴性, 陽性/陰性
"""
"""The second of a pair means no only beside the first: alone, NE may be Nebraska."""

NONE = """
    no, none, never, nil, absent, negative, unexposed, not exposed, not at all, nein, niemals, keine, kein, jamais,
    aucun, aucune, nunca, ninguno, ninguna, nenhum, nenhuma, não, nessuno, nooit, geen, aldrig, aldri, nigdy, нет,
    никогда, 从不, なし
"""
NEGATIONS = """
    not, non, no, un, never, without, nicht, kein, keine, ohne, pas, pas de, sans, não, sem, sin, senza, niet, geen,
    ikke, inte, ej, nie, не, без, 不, 未, 非, 无, 無
"""
"""What turns a level into its absence, as in vaccinated and unvaccinated."""

NOT_EXPOSURES = """
    healthy, well, normal, control, controls, alive, survived, survivor, survivors, cured, recovered, controlled,
    stable, favourable, favorable, successful, safe, protected, employed, white, hodgkin, small
"""
"""Words whose negation is not their baseline: the unhealthy are no controls, nor is non-Hodgkin lymphoma."""

# A scale runs upwards, with semicolons between its grades. A level that says "none" may stand below any of them.
DOSES = (
    "very low, lowest; low; low medium, medium low; medium, middle, mid, moderate, intermediate, average;"
    "medium high; high; very high, highest",
    "normal; minimal, very mild; mild, slight; moderate; moderately severe; severe, marked; very severe, extreme;"
    "critical",
    "very light; light, low, mild; moderate, medium; heavy, vigorous; very heavy",
    "sedentary, inactive; light, low; moderate; active, vigorous, high; very active",
    "normal; borderline; elevated, raised; high; very high",
    "normal, healthy weight, normal weight; overweight; obese, obesity; severely obese, morbidly obese",
    "former, ex, past, previous, formerly, previously, used to, quit; current, currently, smoker, drinker",
    "almost never, hardly ever; rarely, seldom; occasionally, occasional; sometimes;"
    "often, frequently, frequent, regularly, regular; very often, usually; almost always; always",
    "rarely, seldom, less than monthly; occasionally, occasional, sometimes; monthly; weekly; almost daily;"
    "daily, every day",
    "a little, slightly; somewhat, moderately; quite a bit; a lot, very much; extremely",
    "partial, partially, partly; full, fully, complete, completely",
    "small; medium; large; very large",
    "short; medium; long",
    "primary; secondary; tertiary",
    "niedrig, gering, leicht; mittel, mäßig; hoch, schwer, stark",
    "nie; selten; gelegentlich, manchmal; oft, häufig; immer, täglich",
    "nie; früher, ehemalig, ex; aktuell, raucher",
    "faible, bas, léger, légère; moyen, moyenne, modéré, modérée; élevé, élevée, haut, fort, sévère",
    "rarement; parfois; souvent; toujours",
    "ancien, ex; actuel, fumeur",
    "bajo, baja, baixo, baixa, basso, bassa, leve, lieve; medio, media, moderado, moderada, moderato;"
    "alto, alta, grave, severo, severa",
    "raramente, rara vez; a veces, às vezes; a menudo, frecuentemente, frequentemente; siempre, sempre",
    "ex, exfumador; actual, atual, fumador, fumante",
    "laag, låg, lav; midden, gemiddeld, medel, middels; hoog, hög, høy, høj",
    "niski, низкий; średni, средний; wysoki, высокий",
    "低, 轻度, 軽度; 中, 中度, 中等度; 高, 重度",
)
RATINGS = (
    "very poor, very bad; poor, bad; fair, average; good; very good; excellent",
    "strongly disagree; disagree; neutral, neither agree nor disagree; agree; strongly agree",
)
"""Scales with no unexposed end. Where their levels are numbered, the numbers say which way they run."""
