package nls

// The messages, with their arguments.
const (
	LoadSummary      Message = iota // read, loaded, rejected, discarded, layer
	RejectsWritten                  // count, path
	RowCount                        // rows
	RowsShown                       // rows in all, rows shown
	NoSuchLayer                     // layer
	NoSuchColumn                    // column
	DidYouMean                      // error, suggestion
	Choices                         // error, the valid names in one text
	LayerNotEmpty                   // layer
	NoStore                         // path
	TooManyRejects                  // rejected, limit
	FileNotFound                    // path
	NoGeometry                      // the columns in one text
	WhichDateOrder                  // a date
	WhichDecimalMark                // a number
	NotUTF8                         // line as text, byte as text
	UpsertSummary                   // updated, appended
	messageCount
)

// translations holds each message in messageLanguages. The texts are
// model-written. A bar parts the singular from the plural of the first argument.
var translations = [messageCount][len(messageLanguages)]string{
	LoadSummary: {
		"%[1]v record read: %[2]v loaded into %[5]v, %[3]v rejected, %[4]v discarded|" +
			"%[1]v records read: %[2]v loaded into %[5]v, %[3]v rejected, %[4]v discarded",
		"%[1]v Datensatz gelesen: %[2]v in %[5]v geladen, %[3]v abgelehnt, %[4]v verworfen|" +
			"%[1]v Datensätze gelesen: %[2]v in %[5]v geladen, %[3]v abgelehnt, %[4]v verworfen",
		"%[1]v enregistrement lu ; chargés dans %[5]v : %[2]v, rejetés : %[3]v, écartés : %[4]v|" +
			"%[1]v enregistrements lus ; chargés dans %[5]v : %[2]v, rejetés : %[3]v, écartés : %[4]v",
		"%[1]v registro leído; cargados en %[5]v: %[2]v, rechazados: %[3]v, descartados: %[4]v|" +
			"%[1]v registros leídos; cargados en %[5]v: %[2]v, rechazados: %[3]v, descartados: %[4]v",
		"%[1]v 件を読み取りました: %[5]v へのロード %[2]v 件、拒否 %[3]v 件、廃棄 %[4]v 件",
	},
	UpsertSummary: {
		"%[1]v updated, %[2]v appended",
		"%[1]v aktualisiert, %[2]v angefügt",
		"mis à jour : %[1]v, ajoutés : %[2]v",
		"actualizados: %[1]v, añadidos: %[2]v",
		"更新 %[1]v 件、追加 %[2]v 件",
	},
	RejectsWritten: {
		"%[1]v rejected record is in %[2]v|%[1]v rejected records are in %[2]v",
		"%[1]v abgelehnter Datensatz steht in %[2]v|%[1]v abgelehnte Datensätze stehen in %[2]v",
		"%[1]v enregistrement rejeté se trouve dans %[2]v|%[1]v enregistrements rejetés se trouvent dans %[2]v",
		"%[1]v registro rechazado está en %[2]v|%[1]v registros rechazados están en %[2]v",
		"拒否された %[1]v 件のレコードは %[2]v にあります",
	},
	RowCount: {
		"%[1]v row|%[1]v rows",
		"%[1]v Zeile|%[1]v Zeilen",
		"%[1]v ligne|%[1]v lignes",
		"%[1]v fila|%[1]v filas",
		"%[1]v 行",
	},
	RowsShown: {
		"%[2]v of %[1]v row|%[2]v of %[1]v rows",
		"%[2]v von %[1]v Zeile|%[2]v von %[1]v Zeilen",
		"%[2]v sur %[1]v ligne|%[2]v sur %[1]v lignes",
		"%[2]v de %[1]v fila|%[2]v de %[1]v filas",
		"%[1]v 行中 %[2]v 行",
	},
	NoSuchLayer: {
		"no layer named %[1]q",
		"kein Layer namens %[1]q",
		"aucune couche nommée %[1]q",
		"no hay ninguna capa llamada %[1]q",
		"レイヤー %[1]q はありません",
	},
	NoSuchColumn: {
		"no column named %[1]q",
		"keine Spalte namens %[1]q",
		"aucune colonne nommée %[1]q",
		"no hay ninguna columna llamada %[1]q",
		"列 %[1]q はありません",
	},
	DidYouMean: {
		"%[1]v; did you mean %[2]q?",
		"%[1]v; meinten Sie %[2]q?",
		"%[1]v ; vouliez-vous dire %[2]q ?",
		"%[1]v; ¿quiso decir %[2]q?",
		"%[1]v。%[2]q の間違いではありませんか?",
	},
	Choices: {
		"%[1]v; choose from: %[2]v",
		"%[1]v; zur Auswahl stehen: %[2]v",
		"%[1]v ; choisissez parmi : %[2]v",
		"%[1]v; elija entre: %[2]v",
		"%[1]v。次から選んでください: %[2]v",
	},
	LayerNotEmpty: {
		"layer %[1]q already has rows: use --append to add to them, or --replace to replace them",
		"Layer %[1]q enthält bereits Zeilen: --append fügt weitere hinzu, --replace ersetzt sie",
		"la couche %[1]q contient déjà des lignes : utilisez --append pour en ajouter ou --replace pour les remplacer",
		"la capa %[1]q ya tiene filas: use --append para añadir más o --replace para sustituirlas",
		"レイヤー %[1]q にはすでに行があります。追加するには --append、置き換えるには --replace を指定してください",
	},
	NoStore: {
		"no store at %[1]v: load a file to create it, or name another with --db",
		"kein Datenspeicher unter %[1]v: Laden Sie eine Datei, um ihn anzulegen, oder geben Sie mit --db einen anderen an",
		"aucune base à l'emplacement %[1]v : chargez un fichier pour la créer ou indiquez-en une autre avec --db",
		"no hay ningún almacén en %[1]v: cargue un archivo para crearlo o indique otro con --db",
		"%[1]v にストアがありません。ファイルをロードして作成するか、--db で別のストアを指定してください",
	},
	TooManyRejects: {
		"%[1]v record was rejected and the limit is %[2]v, so nothing was loaded: mend it, or raise --errors|" +
			"%[1]v records were rejected and the limit is %[2]v, so nothing was loaded: mend them, or raise --errors",
		"%[1]v Datensatz wurde abgelehnt (Grenze: %[2]v), daher wurde nichts geladen: Korrigieren Sie ihn oder erhöhen Sie --errors|" +
			"%[1]v Datensätze wurden abgelehnt (Grenze: %[2]v), daher wurde nichts geladen: Korrigieren Sie sie oder erhöhen Sie --errors",
		"%[1]v enregistrement a été rejeté (limite : %[2]v), rien n'a donc été chargé : corrigez-le ou augmentez --errors|" +
			"%[1]v enregistrements ont été rejetés (limite : %[2]v), rien n'a donc été chargé : corrigez-les ou augmentez --errors",
		"se rechazó %[1]v registro (límite: %[2]v), así que no se cargó nada: corríjalo o aumente --errors|" +
			"se rechazaron %[1]v registros (límite: %[2]v), así que no se cargó nada: corríjalos o aumente --errors",
		"%[1]v 件のレコードが拒否され、上限の %[2]v 件を超えたため、何もロードされませんでした。レコードを修正するか、--errors を増やしてください",
	},
	FileNotFound: {
		"file not found: %[1]v",
		"Datei nicht gefunden: %[1]v",
		"fichier introuvable : %[1]v",
		"archivo no encontrado: %[1]v",
		"ファイルが見つかりません: %[1]v",
	},
	NoGeometry: {
		"no geometry among the columns %[1]v: name it with --x and --y or with --wkt, or read a plain table with --no-geometry",
		"keine Geometrie in den Spalten %[1]v: Geben Sie sie mit --x und --y oder mit --wkt an, oder lesen Sie eine reine Tabelle mit --no-geometry",
		"aucune géométrie dans les colonnes %[1]v : indiquez-la avec --x et --y ou avec --wkt, ou lisez une simple table avec --no-geometry",
		"no hay geometría en las columnas %[1]v: indíquela con --x y --y o con --wkt, o lea una tabla simple con --no-geometry",
		"列 %[1]v にジオメトリがありません。--x と --y、または --wkt で指定するか、--no-geometry で属性だけを読み込んでください",
	},
	WhichDateOrder: {
		"the date %[1]v could have the day or the month first: say which with --date-order dmy or --date-order mdy",
		"im Datum %[1]v kann der Tag oder der Monat vorn stehen: Geben Sie --date-order dmy oder --date-order mdy an",
		"la date %[1]v peut commencer par le jour ou par le mois : précisez --date-order dmy ou --date-order mdy",
		"la fecha %[1]v puede empezar por el día o por el mes: indique --date-order dmy o --date-order mdy",
		"日付 %[1]v は日と月のどちらが先か判断できません。--date-order dmy または --date-order mdy を指定してください",
	},
	WhichDecimalMark: {
		`the mark in %[1]v could set off decimals or thousands: give the decimal mark with --decimal "." or --decimal ","`,
		`das Zeichen in %[1]v kann Dezimalstellen oder Tausender abtrennen: Geben Sie das Dezimalzeichen mit --decimal "." oder --decimal "," an`,
		`le signe dans %[1]v peut séparer les décimales ou les milliers : indiquez le séparateur décimal avec --decimal "." ou --decimal ","`,
		`el signo de %[1]v puede separar decimales o millares: indique el separador decimal con --decimal "." o --decimal ","`,
		`%[1]v の記号は小数点か桁区切りか判断できません。--decimal "." または --decimal "," で小数点を指定してください`,
	},
	NotUTF8: {
		"line %[1]v is not UTF-8 (byte %[2]v): name the file's encoding, such as --encoding windows-1252",
		"Zeile %[1]v ist kein UTF-8 (Byte %[2]v): Geben Sie die Kodierung der Datei an, etwa --encoding windows-1252",
		"la ligne %[1]v n'est pas en UTF-8 (octet %[2]v) : indiquez l'encodage du fichier, par exemple --encoding windows-1252",
		"la línea %[1]v no está en UTF-8 (byte %[2]v): indique la codificación del archivo, como --encoding windows-1252",
		"%[1]v 行目が UTF-8 ではありません (バイト %[2]v)。--encoding Shift_JIS のようにファイルの文字コードを指定してください",
	},
}
